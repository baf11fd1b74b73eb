/** A caught value as a sentence. @param {unknown} error */
export function sentenceOf(error) {
  const text = error instanceof Error ? error.message : String(error);
  // A message may open with the name of a setting, which keeps its case.
  const opened = /^[a-z]+[ :]/.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
  return /[.?!]$/.test(opened) ? opened : `${opened}.`;
}
