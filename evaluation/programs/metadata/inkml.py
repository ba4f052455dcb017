"""InkML keeps its traces, in their order, and what says how to read them."""

from lxml import etree

from evaluation.formats.xml import SAFE

INHERITED = ("contextRef", "brushRef")


def stripped(ink: bytes) -> bytes:
    """Annotations hold the truth, and groups of traces its segmentation into symbols."""
    try:
        root = etree.fromstring(ink, etree.XMLParser(resolve_entities=False, **SAFE))
    except etree.XMLSyntaxError as error:
        raise ValueError(error) from error
    for group in root.iter("{*}traceGroup"):
        inherited = [(name, value) for name, value in group.items() if name in INHERITED]
        for child in group.iterchildren("{*}trace", "{*}traceGroup"):
            child.attrib.update([(name, child.get(name, value)) for name, value in inherited])
    etree.strip_elements(root, "{*}annotation", "{*}annotationXML", "{*}traceView")
    etree.strip_tags(root, "{*}traceGroup")
    root.attrib.clear()
    # Left-over indentation would show where the groups were.
    for element in root.iter():
        element.tail = "\n"
    root.text = "\n"
    return etree.tostring(root, encoding="utf-8")
