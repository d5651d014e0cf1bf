#!/bin/sh
# Made release1.zip, which never changes: sh release1.sh WLSP2P, with the release of protocol version 1.
# It holds the folder of the daemon d1, as it was killed, and that daemon's --files.
#
#   counts   is part of the way through its file. d2 deployed it, and has left.
#   hooked   has secrets written out, of which an update replaced one. d2 deployed it too.
#   retired  has a secret written out, and was stopped.
set -eu
wlsp2p=$1 here=$(cd "$(dirname "$0")" && pwd)
mkdir /tmp/release1 && cd /tmp/release1 && mkdir files
trap 'rm -rf /tmp/release1' EXIT
export HOOK=http://127.0.0.1:1 # which is down

seq 0 599 | awk '{ printf "{\"key\":%d,\"n\":%d}\n", $1 % 7, $1 }' > files/numbers.jsonl
touch -d @1700000000 files/numbers.jsonl # a position holds only for the same time
cat > counts.yaml <<'END'
operators:
  in:
    source: {type: file, path: numbers.jsonl, rate: 100}
    place: {allow: d1}
  sum:
    from: in
    key: key
    code: "export default (r, ctx) => ({n: r.n, sum: (ctx.state = (ctx.state ?? 0) + r.n)})"
  out:
    from: sum
    sink: {type: file, path: counts.jsonl}
    place: {allow: d1}
END
cat > hooked.yaml <<'END'
operators:
  tick:
    code: "export function start(ctx) { setInterval(() => ctx.emit({a: 1}), 200) }"
  hook:
    from: tick
    sink:
      type: http
      url: ${HOOK}/Pq7vZk2LmX?key=Qw3rTy8UiO  # the team's channel
      headers: {X-Team: Hd5sFg1JkB}
      token: Ol9dVn4CxE
END
sed 's/Ol9dVn4CxE/Rt6bNm0AsW/' hooked.yaml > retired.yaml

$wlsp2p --dir d1 join --name d1 --listen 127.0.0.1 --files files --quiet & d1=$!
sleep 2
$wlsp2p --dir d2 join --name d2 --listen 127.0.0.1 --quiet "$($wlsp2p --dir d1 invite --role admin)" &
sleep 2
$wlsp2p --dir d1 deploy retired.yaml
$wlsp2p --dir d1 stop retired
$wlsp2p --dir d2 deploy hooked.yaml
sed -i 's/Ol9dVn4CxE/Tk2gHy7MzD/' hooked.yaml
$wlsp2p --dir d2 deploy hooked.yaml
cp files/numbers.jsonl .
$wlsp2p --dir d2 deploy counts.yaml
$wlsp2p --dir d2 leave
until [ "$(wc -l < files/counts.jsonl)" -ge 350 ]; do sleep 0.05; done
kill -KILL $d1

rm d1/*.json d1/lock d1/ledgers/*/LOCK
python3 -m zipfile -c "$here/release1.zip" d1 files
