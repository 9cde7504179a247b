"""`python -m payloadlint`."""

from payloadlint.cli import main

if __name__ == "__main__":
    main()
