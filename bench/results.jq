# Turns the samples of measure.sh into results.json: medians, rates, ratios and targets.
include "numbers";

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;
def over($divisor): if . and ($divisor // 0) > 0 then . / $divisor else null end;
def geometric_mean: if length > 0 then map(log) | add / length | exp else null end;

def medians:
  map(.sample)
  | {runs: length, wall: (map(.wall) | median), cpu: (map(.cpu) | median),
     peak_bytes: (map(.peak_bytes) | median)}
    + (.[0] | if .history then {history: (.history + {instructions: .found.instructions})} else {} end);

def with_rates:
  .wall as $wall
  | .mb_per_second = (.bytes / 1e6 | over($wall))
  | .instructions_per_second = (.instructions | over($wall));

# A row for each stage of each workload.
def rows:
  . as $all
  | map(select(.stage != "facts" and .stage != "addresses"))
  | groups([.workload, .stage])
  | map(
      .[0] as {$workload, $input, $stage}
      | ($all | map(select(.workload == $workload and .input == $input) | {(.stage): .sample}) | add)
        as {$facts, $addresses}
      | {bytes: $facts.bytes, instructions: ($facts.found.instructions | if . > 0 then . else null end)}
        as $size
      | map(select(.side != "tracewalk")) as $theirs
      | {$workload, $stage} + $size + (map(select(.side == "tracewalk")) | medians)
      | with_rates
      | if $addresses then .addresses = $addresses else . end
      | if $theirs == [] then . else
          ({name: $theirs[0].side} + $size + ($theirs | medians) | with_rates) as $peer
          | . + {$peer, ratio: ($peer.wall / .wall), cpu_ratio: (.cpu as $cpu | $peer.cpu | over($cpu))}
        end);

def row($workload; $stage): map(select(.workload == $workload and .stage == $stage))[0];

# A warm pass costs what decoding the trace twice costs beyond decoding it once.
def with_warm_rows:
  . as $rows
  | map(
      if .stage | endswith("_twice") then
        (.stage | rtrimstr("_twice")) as $stage
        | (.workload as $workload | $rows | row($workload; $stage)) as $cold
        | .stage = $stage + "_warm" | .wall -= $cold.wall | .cpu -= $cold.cpu
        | select(.wall > 0 and .cpu > 0) | with_rates
      else . end);

# Each row of a stage, with its workload's row of another stage.
def pairs($stage; $other): . as $rows
  | .[] | select(.stage == $stage) | . as $row
  | $rows | row($row.workload; $other) // empty | [$row, .];

# applies is false where the input is smaller than the target asks for.
def target($measure; $value; $relation; $limit; $unit; $applies):
  select($value)
  | {$measure, workload: (.workload // "all"), $value, $relation, $limit, $unit,
     met: (if $applies | not then null
           elif $relation == "at least" then $value >= $limit else $value <= $limit end)};
def at_least($measure; $value; $limit; $unit): target($measure; $value; "at least"; $limit; $unit; true);
def at_most($measure; $value; $limit; $unit): target($measure; $value; "at most"; $limit; $unit; true);

def against_peers($stage; $measure; $limit):
  .[] | select(.stage == $stage) | at_least($measure; .ratio; $limit; "×");

def has_times: .workload | test("-(timestamp|cycacc)$");

def etm_targets:
  (map(select(has_times | not))
   | against_peers("profile"; "`profile` against OpenCSD"; 130),
     (map(select(.stage == "profile").ratio // empty) as $ratios | {}
      | at_least("`profile` against OpenCSD, geometric mean of those"; $ratios | geometric_mean; 200; "×"))),
  (map(select(has_times)) | against_peers("profile"; "`profile` against OpenCSD"; 75)),
  against_peers("packets"; "Packets against OpenCSD"; 5),
  against_peers("elements"; "Elements against OpenCSD"; 50),
  against_peers("edges_4096"; "Edge map of a warm 4 KiB trace against OpenCSD"; 50),
  against_peers("edges_64"; "Edge map of a warm 64-byte trace against OpenCSD"; 10),
  against_peers("dump_packets"; "`dump --packets` against `trc_pkt_lister`"; 15),
  against_peers("dump_elements"; "`dump --elements` against `trc_pkt_lister`"; 15);

def is_aarch32: .workload | test("-(ptm|ptm-retstack|etm3)$");

def scaling_targets:
  (pairs("one_thread"; "two_threads") as [$one, $two] | $one
   | target("Two threads against one"; $one.wall / $two.wall; "at least"; 1.7; "×"; .bytes >= 300e6)),
  (pairs("one_thread"; "short") as [$long, $short] | $long
   | at_most("Time for ten times the trace"; 10 * $short.mb_per_second / .mb_per_second; 11; "×"),
     at_most("Peak memory for ten times the trace"; .peak_bytes / $short.peak_bytes; 1.2; "×"),
     at_most("Peak memory"; .peak_bytes / 1e6; 200; " MB"));

def shape_limit: {speculation: 3, "cycle-counts": 2, "shared-sink": 2, "load-addresses": 2, build: 2}[.workload] // 1.5;

def shape_targets:
  pairs("shape"; "base_shape") as [$shape, $base] | $shape
  | if .workload == "crowd" then
      at_most("Time for ten times the trace, processes, mappings, CPUs and records"; .cpu / $base.cpu; 11; "×")
    else at_most("Time over plain trace"; .cpu / $base.cpu; shape_limit; "×") end;

def shape_iterator_targets:
  {packets: "Packets", elements: "Elements"} as $titles | ($titles | keys_unsorted[]) as $stage
  | pairs("shape_" + $stage; "base_shape_" + $stage) as [$shape, $base] | $shape
  | at_most("\($titles[$stage]), time over plain trace"; .cpu / $base.cpu; 2; "×");

def job_targets:
  (pairs("branch_list"; "job_profile") as [$job, $profile] | $job
   | at_most("`--format branch-list`, time over `profile`"; .wall / $profile.wall; 2.5; "×")),
  (pairs("stats"; "job_profile") as [$job, $profile] | $job
   | at_most("`history --stats`, time over `profile`"; .wall / $profile.wall; 2.5; "×")),
  (pairs("stats"; "stats_two_threads") as [$one, $two] | $one
   | at_least("`history --stats`, two threads against one"; .wall / $two.wall; 1.2; "×"));

def spe_targets:
  (pairs("records"; "memory") as [$records, $memory] | $records
   | target("SPE records: 1 GB/s, or a tenth of reading memory"; .mb_per_second; "at least";
            [1000, $memory.mb_per_second / 10] | min; " MB/s"; .bytes >= 100e6)),
  (.[] | select(.stage == "report")
   | target("`report` against `perf report`"; .ratio; "at least"; 15; "×"; .bytes >= 100e6)),
  (pairs("report"; "short_report") as [$long, $short] | $long
   | at_most("`report`'s memory for ten times the records: as its addresses";
             .peak_bytes / $short.peak_bytes; .addresses / $short.addresses; "×"));

# OpenCSD 1.3.3 has no ITM decoder, so its parser of the STM's like packets stands in.
def record_targets:
  (row("stm"; "packets") // empty) as $stm
  | ($stm | at_least("Packets against OpenCSD"; .ratio; 3; "×")),
    (row("itm"; "packets")
     | at_least("Packets against OpenCSD's of the STM"; .mb_per_second | over($stm.peer.mb_per_second); 3; "×"));

def history_targets:
  pairs("history"; "all_elements") as [$open, $elements] | $open
  | (.history.instructions >= 500e6) as $applies
  | target("Opening a history, in passes of elements"; .wall / $elements.wall; "at most"; 1; "×"; $applies),
    target("History's index, for an instruction"; .history | .instructions as $n | .index_bytes | over($n);
           "at most"; 0.05; " B"; $applies),
    target("Most trace decoded by a seek: one window"; .history.seek_bytes / 1e3;
           "at most"; .history.window_bytes / 1e3; " kB"; $applies);

(rows | with_warm_rows) as $rows
| {
    $version, $peers, $processor, cores: ($cores | tonumber), $emulated, $rows,
    targets: [$rows | (map(select((is_aarch32 or .workload == "stm") | not)) | etm_targets),
              (map(select(is_aarch32)) | against_peers("profile"; "`profile` against OpenCSD"; 50)),
              shape_targets, shape_iterator_targets, job_targets,
              scaling_targets, spe_targets, record_targets, history_targets]
  }
