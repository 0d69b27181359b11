"""`write` makes Word and PDF files, sound and faulty. `describe FILE` prints what a Word file holds."""

import io
import json
import sys
import zipfile
from pathlib import Path

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

TEXT_BOX = """<w:r {} xmlns:v="urn:schemas-microsoft-com:vml"><w:pict>
<v:shape style="width:200pt;height:40pt"><v:textbox><w:txbxContent>
<w:p><w:r><w:t>Debe abonar hoy.</w:t></w:r></w:p>
</w:txbxContent></v:textbox></v:shape></w:pict></w:r>"""
TRACKED = '<w:{0} {1} w:id="{2}" w:author="A"><w:r><w:{3} xml:space="preserve">{4}</w:{3}></w:r></w:{0}>'


def picture():
    file = io.BytesIO()
    Image.effect_noise((400, 500), 60).save(file, "PNG")
    file.seek(0)
    return file


def letter():
    document = docx.Document()
    document.add_heading("Rescisión del contrato.", 1)
    document.add_paragraph("Estimada señora:")
    paragraph = document.add_paragraph("La entidad R&D <sur> sufra")
    paragraph.add_run("gará los desperfectos").bold = True
    paragraph.add_run(".")
    paragraph.add_run("2").font.superscript = True
    paragraph.add_run(" Nada de esto se ve.").font.hidden = True
    paragraph.add_run(" Debe abonar y abonará\t")
    paragraph._p.append(parse_xml(TRACKED.format("del", nsdecls("w"), 90, "delText", "poco")))
    paragraph._p.append(parse_xml(TRACKED.format("ins", nsdecls("w"), 91, "t", "todo.")))
    document.add_paragraph("Subsanar las deficiencias", style="List Bullet")
    document.add_table(1, 1).cell(0, 0).text = "Pagó la cuota."
    document.add_paragraph("Fin.")._p.append(parse_xml(TEXT_BOX.format(nsdecls("w"))))
    return document


def pdf(name, **options):
    canvas = Canvas(name, **options)
    pages = [
        ["El plazo acaba hoy. Tiene dere-", "cho a una ayuda que se"],
        ["pide en", "la oficina.", "Traiga su DNI."],
    ]
    for number, lines in enumerate(pages, 1):
        canvas.drawString(72, 800, f"Boletín municipal, hoja {number}")
        for row, line in enumerate(lines):
            canvas.drawString(72, 500 - 14 * row, line)
        canvas.showPage()
    canvas.save()


def write():
    document = letter()
    document.save("letter.docx")
    document.add_comment(document.paragraphs[1].runs[0], "Mine", author="Editor")
    document.save("commented.docx")
    whole = Path("letter.docx").read_bytes()
    Path("cut.docx").write_bytes(whole[: len(whole) // 2])
    compound = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504)
    Path("old.doc").write_bytes(compound)
    Path("renamed.docx").write_bytes(compound)
    Path("locked.docx").write_bytes(compound + "EncryptedPackage".encode("utf-16le"))
    with (
        zipfile.ZipFile("letter.docx") as source,
        zipfile.ZipFile("huge.docx", "w", zipfile.ZIP_DEFLATED) as huge,
    ):
        for name in source.namelist():
            huge.writestr(name, source.read(name) + b" " * (65 << 20) * (name == "word/document.xml"))
    scan = docx.Document()
    scan.add_picture(picture())
    scan.save("scan.docx")

    pdf("notice.pdf")
    pdf("locked.pdf", encrypt="secret")
    whole = Path("notice.pdf").read_bytes()
    Path("cut.pdf").write_bytes(whole[: len(whole) * 2 // 3])
    canvas = Canvas("scan.pdf")
    canvas.drawImage(ImageReader(picture()), 0, 0, 595, 842)
    canvas.save()


def describe(name):
    document = docx.Document(name)
    characters = []
    anchored = {}
    open_ids = set()
    for element in document.element.iter():
        if element.tag == qn("w:commentRangeStart"):
            open_ids.add(int(element.get(qn("w:id"))))
        elif element.tag == qn("w:commentRangeEnd"):
            open_ids.remove(int(element.get(qn("w:id"))))
        elif element.tag == qn("w:t"):
            formats = " ".join(child.tag.split("}")[1] for child in element.getparent().iterfind("*/*"))
            characters += [character + formats for character in element.text or ""]
            for number in open_ids:
                anchored[number] = anchored.get(number, "") + (element.text or "")
    comments = [[anchored.get(comment.comment_id, ""), comment.text] for comment in document.comments]
    print(json.dumps({"characters": characters, "comments": comments}))


if sys.argv[1] == "write":
    write()
else:
    describe(sys.argv[2])
