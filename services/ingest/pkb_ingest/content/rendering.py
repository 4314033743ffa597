"""Renders originals in formats that a browser displays. Runs only in a parser process."""

import io
import os
import signal
import socket
import subprocess
import tempfile
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from PIL.Image import Image

from pkb.common.subprocesses import kill_on_parent_exit
from pkb.errors import PkbError, Reason
from pkb_ingest.markdown.document import create_page_range_error
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.image.loading import load_image
from pkb_ingest.pipeline.environment import build_environment

MAX_SIDE_PIXELS = 1600
OFFICE_TIMEOUT_SECONDS = 90

# RTF and HTML are absent: their import filters load links regardless of `_OFFICE_SETTINGS`.
# Naming the filter keeps LibreOffice from detecting another format in the same bytes.
_IMPORT_FILTERS = {
    "doc": "MS Word 97",
    "docx": "MS Word 2007 XML",
    "ppt": "MS PowerPoint 97",
    "pptx": "Impress MS PowerPoint 2007 XML",
    "odp": "impress8",
    "xls": "MS Excel 97",
    "xlsx": "Calc MS Excel 2007 XML",
}
# The settings of each conversion's profile: no linked content, embedded object or macro is loaded.
_OFFICE_SETTINGS = {
    "Office.Common/Security/Scripting": {
        "BlockUntrustedRefererLinks": "true",
        "DisableActiveContent": "true",
        "DisableMacrosExecution": "true",
    },
    # Without hidden slides, the later slides' page numbers would differ from their locators.
    "Office.Common/Filter/PDF/Export": {"ExportHiddenSlides": "true"},
    # Both values mean "never".
    "Office.Writer/Content/Update": {"Link": "2"},
    "Office.Calc/Content/Update": {"Link": "1"},
}


def render_pdf_page(source: Source, page_number: int) -> tuple[bytes, str, int]:
    """Return the image of page `page_number`, its media type, and the PDF's page count."""
    from pypdfium2 import PdfiumError

    from pkb_ingest.parsers.pdf.document import open_pdf, render_page_image

    with open_pdf(source) as document:
        page_count = len(document)
        if not 1 <= page_number <= page_count:
            raise create_page_range_error(source.filename, page_count)
        try:
            with closing(document[page_number - 1]) as page:
                # PDFium rounds sizes up, so the scale is slightly below the limit.
                image = render_page_image(page, (MAX_SIDE_PIXELS - 0.01) / max(page.get_size()))
        except PdfiumError:
            raise PkbError(
                Reason.UNREADABLE,
                "file_page_corrupt",
                t"Page {page_number} of {source.filename} is damaged.",
            ) from None
        return *_encode_jpeg(image), page_count


def render_slide(source: Source, pdf: bytes, slide_number: int) -> tuple[bytes, str, int]:
    """As `render_pdf_page`, where `pdf` is the result of `convert_office_to_pdf` for `source`."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(pdf)
        file.flush()
        return render_pdf_page(replace(source, path=Path(file.name)), slide_number)


def render_image_preview(source: Source) -> tuple[bytes, str]:
    image = load_image(source.path, source.filename, source.options.max_pixels, MAX_SIDE_PIXELS**2)
    image.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
    return _encode_jpeg(image)


def _encode_jpeg(image: Image) -> tuple[bytes, str]:
    """JPEG takes a fifth of PNG's time, and without chroma subsampling keeps small print sharp."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=88, subsampling=0)
    return buffer.getvalue(), "image/jpeg"


def convert_office_to_pdf(source: Source) -> bytes:
    if source.format not in _IMPORT_FILTERS:
        raise PkbError(
            Reason.UNSUPPORTED,
            "preview_format_unsupported",
            t"Format {source.format} has no PDF preview.",
        )
    with tempfile.TemporaryDirectory() as temp_directory:
        work_directory = Path(temp_directory)
        original = work_directory / f"original.{source.format}"
        original.symlink_to(source.path.absolute())
        # The .doc filter requests linked URLs regardless of `_OFFICE_SETTINGS`. Its proxy is
        # therefore a port that is bound but not listening, which refuses every connection.
        with socket.socket() as closed_socket:
            closed_socket.bind(("127.0.0.1", 0))
            _create_profile(work_directory / "profile", closed_socket.getsockname()[1])
            _run_libreoffice(source, original, work_directory)
        if not (converted := original.with_suffix(".pdf")).exists():
            raise PkbError(
                Reason.UNREADABLE,
                "preview_conversion_failed",
                t"LibreOffice could not open {source.filename}.",
            )
        return converted.read_bytes()


def _create_profile(directory: Path, proxy_port: int) -> None:
    proxy = {"ooInetProxyType": "2", "ooInetNoProxy": ""}  # Type 2 is a manual proxy.
    for scheme in ("HTTP", "HTTPS", "FTP"):
        proxy[f"ooInet{scheme}ProxyName"] = "127.0.0.1"
        proxy[f"ooInet{scheme}ProxyPort"] = str(proxy_port)
    items = "".join(
        f'<item oor:path="/org.openoffice.{path}">'
        f'<prop oor:name="{name}" oor:op="fuse"><value>{value}</value></prop></item>'
        for path, properties in (_OFFICE_SETTINGS | {"Inet/Settings": proxy}).items()
        for name, value in properties.items()
    )
    (directory / "user").mkdir(parents=True)
    (directory / "user/registrymodifications.xcu").write_text(
        f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>'
    )


def _run_libreoffice(source: Source, original: Path, work_directory: Path) -> None:
    command = [
        str(source.options.libreoffice_bin),
        # With a shared profile, a second conversion would hand its file to the first.
        f"-env:UserInstallation={(work_directory / 'profile').as_uri()}",
        f"--infilter={_IMPORT_FILTERS[source.format]}",
        *(
            "--headless",
            "--norestore",
            "--convert-to",
            "pdf",
            "--outdir",
            str(work_directory),
            str(original),
        ),
    ]
    devnull = subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            command,
            stdin=devnull,
            stdout=devnull,
            stderr=devnull,
            env=build_environment(work_directory),
            process_group=0,
        )
    except OSError:
        raise PkbError(
            Reason.UNAVAILABLE,
            "preview_converter_unavailable",
            t"LibreOffice could not be started. Tell the server's operator.",
        ) from None
    try:
        with kill_on_parent_exit(-process.pid):
            process.wait(OFFICE_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise PkbError(
            Reason.TIMED_OUT,
            "preview_conversion_timed_out",
            t"LibreOffice took too long over {source.filename}. Download it instead.",
        ) from None
    finally:
        # The launcher starts another process for the conversion, so the whole group is killed.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
