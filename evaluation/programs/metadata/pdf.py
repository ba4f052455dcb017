"""A PDF keeps what its pages show, and their text layer."""

import io
from typing import Any

from evaluation.programs.metadata import jpeg

# Layers say which of a page's content is shown.
CATALOG_KEYS = {"/Type", "/Pages", "/OCProperties"}
PAGE_KEYS = {"/Type", "/Parent", "/Contents", "/Resources", "/MediaBox", "/CropBox", "/Rotate", "/UserUnit", "/Group"}
# These may hang on any image, font or embedded page. pdfTeX notes the file that a page came from.
NOTE_KEYS = {"/Metadata", "/PieceInfo", "/AF", "/OPI", "/PTEX.FileName", "/PTEX.InfoDict"}


def stripped(document: bytes) -> bytes:
    """Saving drops what nothing refers to any more, and earlier revisions."""
    import pikepdf

    def remove(dictionary: pikepdf.Object, keys: set[str]) -> None:
        for key in keys:
            del dictionary[key]

    saved = io.BytesIO()
    try:
        with pikepdf.open(io.BytesIO(document)) as pdf:
            for page in pdf.pages:
                # The fields of a filled form belong to the page. Comments and highlights may be a labeller's.
                notes = page.obj.get("/Annots", pikepdf.Array()).as_list()
                page.obj.Annots = pikepdf.Array([note for note in notes if note and note.get("/Subtype") == "/Widget"])
            pdf.generate_appearance_streams()
            pdf.flatten_annotations()
            remove(pdf.trailer, pdf.trailer.keys() - {"/Root", "/Size"})
            remove(pdf.Root, pdf.Root.keys() - CATALOG_KEYS)
            for page in pdf.pages:
                remove(page.obj, page.obj.keys() - PAGE_KEYS)
            for part in pdf.objects:
                if isinstance(part, pikepdf.Dictionary | pikepdf.Stream):
                    remove(part, part.keys() & NOTE_KEYS)
                # A scan is embedded as the JPEG file that it was, with its EXIF.
                if isinstance(part, pikepdf.Stream) and part.get("/Filter") in ("/DCTDecode", ["/DCTDecode"]):
                    coding: dict[str, Any] = {"filter": part.Filter, "decode_parms": part.get("/DecodeParms")}
                    part.write(jpeg.stripped(part.read_raw_bytes()), **coding, type_check=False)
            pdf.save(saved, static_id=True, object_stream_mode=pikepdf.ObjectStreamMode.disable)
    except (pikepdf.PdfError, pikepdf.PasswordError, TypeError, RuntimeError) as error:
        raise ValueError(error) from error
    return saved.getvalue()
