"""What is kept between ticks."""
