// Finding utterances, and the words in them, however the query was typed.

const PLAIN_LETTERS = { ß: "ss", ς: "σ", ı: "i", ø: "o", ł: "l", đ: "d", ħ: "h", æ: "ae", œ: "oe" };
// Accents, and the optional vowel points of Hebrew and Arabic. The vowel signs of other scripts are letters, and stay.
const ACCENTS = /[\u0300-\u036f\u1dc0-\u1dff\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0670]/g;

// Lower-case words without accents, parted by single spaces.
function fold(text) {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(ACCENTS, "")
    .replace(/./gu, (letter) => PLAIN_LETTERS[letter] ?? letter)
    .replace(/['’ʼ\p{Cf}]/gu, "")
    .replace(/[\p{P}\s]+/gu, " ")
    .trim();
}

// The test of whether a row matches. A file's name or path finds its recording, whatever its suffix is.
function matcher(typed) {
  const query = fold(typed);
  const suffix = data.suffixes.find((suffix) => typed.trim().toLowerCase().endsWith(suffix));
  const file = suffix && ` ${fold(typed.trim().slice(0, -suffix.length))}`;
  return (row) => {
    row.folded ??= [row.name, row.speaker, row.text, ...row.doubts.map((doubt) => doubt[2])].map(fold).join("\n");
    if (row.folded.includes(query)) return true;
    const names = file ? [row.recording, row.audio.replace(/\.\w+$/, "")].map((name) => ` ${fold(name)}`) : [];
    return names.some((name) => name.endsWith(file) || file.endsWith(name));
  };
}

// Those of a row of labels that the query covers, by their indices.
function matchingIndices(labels, typed) {
  const query = fold(typed);
  const folded = labels.map((label) => fold(label) && `${fold(label)} `);
  const owners = folded.flatMap((label, index) => Array(label.length).fill(index));
  const [text, found] = [folded.join(""), new Set()];
  for (let at = query ? text.indexOf(query) : -1; at >= 0; at = text.indexOf(query, at + 1)) {
    for (const index of owners.slice(at, at + query.length)) found.add(index);
  }
  return [...found];
}
