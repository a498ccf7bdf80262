# Models write jq. These are the filters that jaq lacks, or that would silently give another result.

def delpaths($paths): _delpaths($paths);
def del(f): delpaths([path(f)]);

def setpath($path; $value):
  if $path == [] then $value
  else $path[0] as $key
    | if . == null then (if $key | isstring then {} else [] end) end
    | if isarray and ($key | isnumber) then . + [range(length; $key + 1) | null] end
    | .[$key] |= setpath($path[1:]; $value)
  end;
def pick(f): reduce path_value(f) as [$path, $value] (null; setpath($path; $value));

def from_entries:
  reduce .[] as $entry ({};
    .[$entry | first((.key, .k, .name, .Name, .K, .Key | values), null) | tostring] =
      ($entry | if has("value") then .value elif has("v") then .v else .Value end));
def with_entries(f): to_entries | map(f) | from_entries;

def _jaq_join($separator): join($separator);
def join($separator): map(if . == null then "" end) | _jaq_join($separator);

def _jaq_tonumber: tonumber;
def tonumber: . as $text | [_jaq_tonumber] | if length == 1 then .[0] + 0 else error("\($text | tojson) is not a number") end;

def _named: [.captures[] | select(.name) | {(.name): .string}] | add + {};
def match(re; flags): _pieces(re; flags // "")[] | objects;
def match(re): match(re; "");
def test(re; flags): _pieces(re; flags // "") | length > 1;
def test(re): test(re; "");
def capture(re; flags): match(re; flags) | _named;
def capture(re): capture(re; "");
def sub(re; f; flags):
  . as $text | [_pieces(re; flags // "")[] | if isobject then [_named | f] end] as $pieces
  | (range([$pieces[] | arrays | length] | max // 0) as $result | [$pieces[] | if isarray then .[$result] end] | add) // $text;
def sub(re; f): sub(re; f; "");
def gsub(re; f; flags): sub(re; f; "g" + flags);
def gsub(re; f): sub(re; f; "g");
def split(re; flags): [_pieces(re; "g" + flags)[] | strings];
def splits(re; flags): split(re; flags)[];
def splits(re): splits(re; "");
def scan(re; flags): match(re; "g" + flags) | if .captures == [] then .string else [.captures[].string] end;
def scan(re): scan(re; "");

def IN(source): . as $value | any(source; . == $value);
def IN(values; source): any(values == source; .);
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def leaf_paths: paths(scalars);

def _row(quote; $separator):
  map(if isstring then quote elif isarray or isobject then error("a row holds only scalars") end) | join($separator);
def _swap($old; $new): . / $old | join($new);
def @csv: _row("\"" + _swap("\""; "\"\"") + "\""; ",");
def @tsv: _row(_swap("\\"; "\\\\") | _swap("\t"; "\\t") | _swap("\n"; "\\n") | _swap("\r"; "\\r"); "\t");
