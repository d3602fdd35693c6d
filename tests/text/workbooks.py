"""The members of two small workbooks that hold the same lexicon."""

XLSX = {
    "xl/workbook.xml": '<workbook xmlns="m" xmlns:r="r"><sheets><sheet name="old" state="hidden" r:id="x"/>'
    '<sheet name="words" r:id="a"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": '<Relationships><Relationship Id="a" Target="worksheets/sheet1.xml"/>'
    '<Relationship Id="b" Type="t/sharedStrings" Target="/xl/sharedStrings.xml"/></Relationships>',
    "xl/sharedStrings.xml": "<sst><si><t>word</t></si><si><r><t>ʃ </t></r><r><t>ɪ p</t></r>"
    "<rPh><t>x</t></rPh></si></sst>",
    "xl/worksheets/sheet1.xml": '<worksheet><sheetData><row r="2"><c r="A2" t="s"><v>0</v></c>'
    '<c r="C2" t="inlineStr"><is><t>IPA</t></is></c></row><row><c t="str"><v>ship</v></c><c><v>7</v></c>'
    '<c t="s"><v>1</v></c></row><row r="9"><c t="b"><v>1</v></c><c/><c t="str"><v>t ɹ uː</v></c></row>'
    "</sheetData></worksheet>",
}
ODS = {
    "content.xml": '<d xmlns="t"><table name="empty"/><table name="words"><table-row>'
    '<table-cell><p>word</p></table-cell><table-cell number-columns-repeated="2"/><table-cell><p>IPA</p></table-cell>'
    '<table-cell number-columns-repeated="16000"/></table-row><table-row number-rows-repeated="3"/><table-row>'
    "<table-cell><annotation><p>a note</p></annotation><p>ship</p></table-cell><table-cell/><table-cell/>"
    "<table-cell><p>ʃ<s/><span>ɪ</span> p</p></table-cell></table-row><table-row><table-cell><p>TRUE</p></table-cell>"
    '<table-cell number-columns-repeated="2"/><table-cell><p>t ɹ uː</p></table-cell></table-row>'
    '<table-row number-rows-repeated="1048000"><table-cell/></table-row></table></d>'
}
