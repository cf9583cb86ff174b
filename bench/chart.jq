# results.json as the README's chart of ETMv4 and ETE. It has no background, and its colours suit light and dark pages.
include "numbers";

def ink: "#777f89";
def ours: "#2f81f7";
def theirs: "#d9730d";
def width: 760;
def left: 150; # where the bars begin
def longest: 400;
def top: 68;
def pitch: 46;

def text($x; $y; $attributes): "<text x=\"\($x)\" y=\"\($y)\"\($attributes)>\(@html)</text>";

def bar($y; $colour; $scale; $note):
  ([.mb_per_second * $scale | round, 1] | max) as $length
  | "<rect x=\"\(left)\" y=\"\($y)\" width=\"\($length)\" height=\"15\" fill=\"\($colour)\"/>",
    ("\(.mb_per_second | figure) MB/s\($note)"
     | text(left + $length + 8; $y + 12; " fill=\"\($colour)\" font-weight=\"600\""));

def key($x; $colour):
  "<rect x=\"\($x)\" y=\"37\" width=\"12\" height=\"12\" fill=\"\($colour)\"/>", text($x + 18; 48; "");

def chart:
  [.rows[] | select(.stage == "profile" and (.workload | test("-(ptm|etm3)") | not))] as $rows
  | (longest / ([$rows[].mb_per_second, 1] | max)) as $scale
  | (top + pitch * ($rows | length) + 22) as $height
  | "From trace to a profile: the whole process, on one core" as $title
  | [
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"\(width)\" height=\"\($height)\""
        + " viewBox=\"0 0 \(width) \($height)\" role=\"img\" font-family=\"sans-serif\""
        + " font-size=\"13\" fill=\"\(ink)\">",
      "<title>\($title)</title>",
      ($title | text(left; 22; " font-size=\"16\" font-weight=\"600\"")),
      ("tracewalk" | key(left; ours)),
      (select(any($rows[]; .peer)) | .peers | split(",")[0] | key(left + 110; theirs)),
      ($rows | to_entries[] | (top + pitch * .key) as $y | .value
       | (.workload | text(left - 10; $y + 20; " text-anchor=\"end\"")),
         bar($y; ours; $scale; if .ratio then ", \(.ratio | round)×" else "" end),
         (.peer // empty | bar($y + 17; theirs; $scale; ""))),
      ((if .emulated then "Emulated trace of real programs, decoded" else "Decoded" end)
       + " on \(.processor)" | text(left; $height - 10; " font-size=\"12\"")),
      "</svg>\n"
    ]
  | join("\n");
