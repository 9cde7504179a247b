"""The program's entry point, also as `python -m payloadlint`."""

import gc


def main() -> None:
    # A run is short and leaves little garbage, so collecting early or on the way out only costs time.
    gc.set_threshold(100_000)
    from payloadlint.cli import start

    try:
        start()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
