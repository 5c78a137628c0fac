import { deflateSync } from "node:zlib";

const FONTS =
  "<</Font<</Latin<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>" +
  // As in many Chinese documents, the font is not embedded, and its text is in a named encoding.
  "/Song<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[" +
  "<</Type/Font/Subtype/CIDFontType0/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 4>>>>]>>>>>>";

function drawLine(line) {
  if (/^[ -~]*$/.test(line)) return `/Latin 10 Tf (${line}) Tj`;
  return `/Song 10 Tf <${Buffer.from(line, "utf16le").swap16().toString("hex")}> Tj`;
}

/**
 * A PDF with a list of lines for each page. `trailer` is added to its trailer's dictionary, and each page has a form
 * field that is filled in with `field`, if that is given.
 */
export function pdf(pages, { trailer = "", field } = {}) {
  const appearance = `BT 2 5 Td ${drawLine(field ?? "")} ET`;
  const widget = `<</Type/Annot/Subtype/Widget/FT/Tx/T(name)/F 4/Rect[20 700 220 720]/AP<</N ${3 + 2 * pages.length} 0 R>>>>`;
  const annotations = field ? `/Annots[${widget}]` : "";
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, n) => `${3 + 2 * n} 0 R`).join(" ")}]>>`,
    ...pages.flatMap((lines, n) => {
      const stream = deflateSync(`BT 14 TL 20 800 Td ${lines.map(drawLine).join(" T* ")} ET`).toString("latin1");
      return [
        `<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents ${4 + 2 * n} 0 R/Resources${FONTS}${annotations}>>`,
        `<</Length ${stream.length}/Filter/FlateDecode>>\nstream\n${stream}\nendstream`,
      ];
    }),
    `<</Subtype/Form/BBox[0 0 200 20]/Resources${FONTS}/Length ${appearance.length}>>\nstream\n${appearance}\nendstream`,
  ];
  let body = "%PDF-1.4\n";
  let table = "0000000000 65535 f \n";
  for (const [index, object] of objects.entries()) {
    table += `${String(body.length).padStart(10, "0")} 00000 n \n`;
    body += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const size = objects.length + 1;
  const end = `trailer\n<</Size ${size}/Root 1 0 R${trailer}>>\nstartxref\n${body.length}\n%%EOF\n`;
  return Buffer.from(`${body}xref\n0 ${size}\n${table}${end}`, "latin1");
}
