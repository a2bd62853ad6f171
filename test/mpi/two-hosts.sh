#!/usr/bin/env bash
# Trains a model file over TCP on two network namespaces, kills one process, resumes, and compares the weights with
# those of an unbroken run. Usage: test/mpi/two-hosts.sh [mpich] [openmpi]
# It needs Linux, iproute2, and root or user namespaces. The machine's own network is neither used nor changed.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

# The launchers' stand-in for ssh. An address's last digit numbers its namespace.
if [ -n "${TWO_HOSTS_FOLDER:-}" ]; then
  while [[ $1 == -* ]]; do shift; done
  host=host${1: -1}
  exec ip netns exec "$host" unshare --uts sh -c "hostname $host; ${*:2}"
fi

if [ "${1:-}" != --inside ]; then
  [ "$(id -u)" = 0 ] && user=() || user=(--user --map-root-user)
  exec unshare "${user[@]}" --net --mount "$0" --inside "$@"
fi
shift
[ $# -gt 0 ] || set -- mpich openmpi

mount -t tmpfs none /run
ip netns add host1
ip netns add host2
ip link add wire netns host1 type veth peer name wire netns host2
for n in 1 2; do
  ip -n "host$n" address add "10.77.0.$n/24" dev wire
  ip -n "host$n" link set wire up
  ip -n "host$n" link set lo up
done
for n in 1 2; do
  until ip -n "host$n" link show wire | grep -q 'state UP'; do sleep 0.05; done
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export TWO_HOSTS_FOLDER=$work
self=$here/$(basename "$0")
epochs=30

fail() { echo "FAILED: $*"; cat log; exit 1; }
received() { ip netns exec host2 cat /sys/class/net/wire/statistics/rx_packets; }

train() {
  local launch
  case $mpi in
    mpich) launch="mpirun.mpich -launcher rsh -launcher-exec $self -iface wire -genv UCX_TLS tcp,self -hosts 10.77.0.1,10.77.0.2" ;;
    openmpi) launch="mpirun.openmpi --allow-run-as-root --mca plm_rsh_agent $self --mca pml ob1 --mca btl tcp,self --bind-to none -H 10.77.0.1,10.77.0.2" ;;
  esac
  timeout 100 "$self" 10.77.0.1 "$launch -n 2 $(command -v node) $here/../../dist/cli/quoin.cjs train $here/weather.kyn --param epochs=$epochs $*" >log 2>&1
}

for mpi; do
  before=$(received)
  train --out "$mpi-whole" || fail "the unbroken run"
  packets=$(($(received) - before))
  [ "$packets" -gt $((epochs * 11)) ] || fail "only $packets packets crossed the wire, fewer than one for each step"

  train --out "$mpi-broken" &
  until [ -e "$mpi-broken/checkpoint.safetensors" ]; do
    kill -0 $! || fail "the run ended before its first checkpoint"
    sleep 0.01
  done
  for id in $(ip netns pids host2); do
    if [ "$(readlink "/proc/$id/exe")" = "$(readlink -f "$(command -v node)")" ]; then kill -KILL "$id"; fi
  done
  status=0
  wait $! || status=$?
  [ "$status" != 0 ] && [ "$status" != 124 ] || fail "the job with a killed process gave the status $status"

  train --out "$mpi-broken" --resume || fail "the resumed run"
  resumed=$(grep 'resuming after' log) || fail "it did not resume"
  cmp "$mpi-whole/model.safetensors" "$mpi-broken/model.safetensors" || fail "the weights differ"
  echo "$mpi: $packets packets crossed; the killed job ended with status $status; $resumed gave the same weights"
done
