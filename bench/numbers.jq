# What results and tables share: numbers for people, and grouping.

def with_commas: if length > 3 then (.[:-3] | with_commas) + "," + .[-3:] else . end;

# Three significant digits, but every digit before the point. null is an empty cell.
def figure:
  if . == null then ""
  elif . >= 99.95 or . == 0 then round | tostring | with_commas
  else
    (2 - (log10 | floor)) as $places
    | (. * pow(10; $places) | round | tostring) as $digits
    | (("0" * ($places + 1 - ($digits | length)) // "") + $digits)
    | .[:-$places] + "." + .[-$places:]
  end;

def figure($unit): if . then . / $unit | figure else "" end;
def times: if . then figure + "×" else "" end;

# Like group_by, in the order of first appearance.
def groups(key): to_entries | group_by(.value | key) | sort_by(.[0].key) | map(map(.value));
