HEADER_BYTES, DESCRIPTOR_BYTES = 13, 10
FRAME, EXTENSION, END = b",", b"!", b";"
# A frame's transparency and delay.
FRAME_CONTROL = b"!\xf9"


def stripped(image: bytes) -> bytes:
    position = HEADER_BYTES + _palette_bytes(image[10])
    parts = [image[:position]]
    while (kind := image[position : position + 1]) not in (END, b""):
        if kind == FRAME:
            # After the palette, one byte gives the size of the codes.
            end = _after_blocks(image, position + DESCRIPTOR_BYTES + _palette_bytes(image[position + 9]) + 1)
        else:
            end = _after_blocks(image, position + 2) if kind == EXTENSION else position + 1
        if image.startswith((FRAME, FRAME_CONTROL), position):
            parts.append(image[position:end])
        position = end
    return b"".join([*parts, END])


def _palette_bytes(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def _after_blocks(image: bytes, position: int) -> int:
    while image[position]:
        position += image[position] + 1
    return position + 1
