# results.json as Markdown tables, which are aligned so that they serve the terminal too.
include "numbers";

def repeated($count): [range($count) as $_ | .] | join("");

# The input is rows of cells. The first $names columns are text, and the others numbers.
def table($names; $heads):
  if . == [] then "Not measured.\n" else
    ([$heads] + . | transpose | map(map(length) | max)) as $widths
    | def line(cell): "| " + ([to_entries[] | cell] | join(" | ")) + " |\n";
      def padded: $widths[.key] as $width | .value as $text | (" " | repeated($width - ($text | length))) as $pad
        | if .key < $names then $text + $pad else $pad + $text end;
      def rule: $widths[.key] as $width | ("-" | repeated($width - 1)) + if .key < $names then "-" else ":" end;
      ($heads | line(padded) + line(rule)) + (map(line(padded)) | add)
  end;

# The rows of these stages, in this order within each workload, with the stages' titles.
def of_stages($titles):
  .rows as $rows
  | (reduce $rows[].workload as $name ([]; if index([$name]) then . else . + [$name] end))[] as $workload
  | ($titles | to_entries[]) as {$key, $value}
  | $rows[] | select(.workload == $workload and .stage == $key) | .title = $value;

def stage_table($titles):
  [of_stages($titles)
   | [.workload, .title, (.bytes | figure(1e6)), (.wall | figure(1e-3)), (.cpu | figure(1e-3)),
      (.mb_per_second | figure), (.instructions_per_second | figure(1e6)), (.peak_bytes | figure(1e6))]]
  | table(2; ["Workload", "Stage", "Trace MB", "Wall ms", "CPU ms", "MB/s", "M instr/s", "Peak MB"]);

def peers_table:
  [of_stages({profile: "`profile`", packets: "packets", elements: "elements",
              edges_4096: "edges, 4 KiB", edges_64: "edges, 64 B",
              dump_packets: "`dump --packets`", dump_elements: "`dump --elements`", report: "`report`"})
   | select(.peer)
   | [.workload, .title, .peer.name, (.peer.runs | tostring), (.peer.mb_per_second | figure),
      (.peer.peak_bytes | figure(1e6)), (.ratio | times), (.cpu_ratio | times)]]
  | table(3; ["Workload", "Stage", "Peer", "Runs", "Its MB/s", "Its peak MB", "Wall ratio", "CPU ratio"]);

def seeks_table:
  [.rows[] | select(.history) | .workload as $workload | .history
   | [$workload, (.instructions | figure(1e6)), (.index_bytes | figure(1e3)),
      (.seek_seconds | figure(1e-3)), (.seek_items | figure)]]
  | table(1; ["Workload", "M instructions", "Index kB", "Mean seek ms", "Most items decoded"]);

def target_cell:
  ((if .workload == "all" then "" else "\(.workload) " end) + "\(.value | figure)\(.unit)") as $text
  | if .met == null then "\($text) (input too small)" elif .met then $text else "**\($text)**" end;

# Its cells are long, so it is not aligned.
def targets_table:
  [.targets | groups([.measure, .limit])[]
   | (.[0] | "| \(.measure) | \(.relation) \(.limit | figure | sub("(?<kept>\\.\\d*?)0+$"; .kept) | rtrimstr("."))\(.unit)")
     + " | \(map(target_cell) | join(", ")) |\n"]
  | if . == [] then "Not measured.\n" else "| Measure | Target | Measured |\n|---|---|---|\n" + add end;

def machine:
  "Measured with \(.version)\(if .peers == "" then "" else " beside \(.peers)" end), on \(.cores) cores"
  + " of \(.processor). Medians of \([.rows[].runs] | max) runs.\n";

# By the names that the markers in README.md give them.
def sections: {
  machine: machine,
  stages: stage_table({
    memory: "read memory", file: "read the file", frames_portable: "deformat, portable",
    frames: "deformat, vector", packets: "packets", elements: "elements, cold",
    elements_warm: "elements, warm", counts: "counts, cold", counts_warm: "counts, warm",
    profile: "`profile`", profile_from_disk: "`profile`, from disk", dump_packets: "`dump --packets`",
    dump_elements: "`dump --elements`", records: "SPE records", report: "`report`",
    short_report: "`report`, fewer samples"}),
  peers: peers_table,
  scaling: stage_table({short: "short, one thread", one_thread: "one thread", two_threads: "two threads"}),
  history: stage_table({all_elements: "elements", history: "open a history"}),
  seeks: seeks_table,
  targets: targets_table
};

def page: [sections[] | select(. != "Not measured.\n")] | join("\n");

# Replaces what lies between <!-- bench: NAME --> and <!-- end --> in a text.
def rewrite($text):
  sections as $sections
  | $text | split("<!-- bench: ")
  | .[1:] |= map(
      split(" -->")[0] as $name
      | (split("<!-- end -->")[1:] | if . == [] then error("\($name) has no <!-- end -->") else . end) as $rest
      | "\($name) -->\n\n\($sections[$name] // error("no table is called \($name)"))\n<!-- end -->"
        + ($rest | join("<!-- end -->")))
  | join("<!-- bench: ");
