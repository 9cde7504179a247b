"""Where payloads live: which host runs a file, and the prompts inside schedulers' files."""
