# SPDX-License-Identifier: GPL-2.0
# Reads lines of the form PATH/TOOL.NAME:RECORD. Prints each key, with the type of its value.

def name: map(if type == "number" then "[]" else "." + . end) | join("");

# Programs compare the values of these keys, so the words are offered too.
def has_words: test("\\.(link|transport|peer|features\\[\\]|result|last_reason)$");

capture("/(?<tool>rdsx-[a-z]+)[^:]*:(?<text>.*)")
| .tool as $tool
| .text | fromjson
| (.type // "lists") as $record
| del(.counters[]?)
| paths as $path
| getpath($path) as $value
| ($path | name) as $key
| "json \($tool) \($record)\($key)" +
  if $value == null then ""
  elif ($value | type) == "string" and ($key | has_words) then " string \($value)"
  else " \($value | type)"
  end
