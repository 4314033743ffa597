#!/usr/bin/env bash
# personal-kb as a Slurm job that outlives its time limit. docs/slurm.md is the manual.
#
#   PERSONAL_KB_ROOT=/persistent/directory sbatch personal-kb.sbatch [options of `pkb serve`]
#
#SBATCH --job-name=personal-kb
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --output=personal-kb-%j.log
#SBATCH --open-mode=append
set -uo pipefail
umask 077

log() { printf '%s %s\n' "$(date -u +%FT%TZ)" "$*" >&2; }
fail() { log "Not started. $*"; exit 1; }

server='' cancelled='' time_limit_near='' was_ready=''
stop_server() { [[ -z $server ]] || kill -TERM "$server" 2>/dev/null; }
# Slurm sends USR1 ahead of the time limit. It sends TERM when it cancels the job, or pre-empts it
# and requeues it by itself.
trap 'time_limit_near=1; stop_server' USR1
trap 'cancelled=1; stop_server' TERM
trap 'was_ready=1' USR2

[[ -n ${SLURM_JOB_ID:-} ]] || fail "Submit this script with sbatch."
pkb=${PKB_PROGRAM:-$(command -v pkb || echo "$PWD/.venv/bin/pkb")}
[[ -x $pkb ]] || fail "There is no program at $pkb. Set PKB_PROGRAM to the path of pkb."
root=${PERSONAL_KB_ROOT:-}
[[ $root == /* ]] || fail "Set PERSONAL_KB_ROOT to the absolute path of a persistent directory."
# Creating it here would hide a mount that this node lacks, and start an empty library.
[[ -d $root ]] || fail "$root is not a directory on $(hostname). Create it, or check its mount."
connect_file=$root/connect.txt
# An earlier run of this job left a stale address if its node failed.
if grep -qs "^Job $SLURM_JOB_ID " "$connect_file"; then rm "$connect_file"; fi

export HF_HUB_OFFLINE=1
# Where Slurm does not confine devices, a job would also see the GPUs of others.
[[ -n ${SLURM_JOB_GPUS:-}${SLURM_GPUS_ON_NODE:-} ]] || export CUDA_VISIBLE_DEVICES=''

log "Job $SLURM_JOB_ID, start $((${SLURM_RESTART_COUNT:-0} + 1)), on $(hostname)," \
    "GPUs: ${CUDA_VISIBLE_DEVICES:-none}."
"$pkb" doctor || [[ -n $cancelled ]] || fail "Fix each FAULT above, and submit the job again."
[[ -z $cancelled ]] || exit 0

# Reads what the server prints once it is ready. That may hold the link that creates the admin, so
# it goes into the root: Slurm's log is often open to every user of the cluster.
publish_connection_info() {
    local line url address tunnel
    IFS= read -r line || return
    kill -USR2 $$
    local node=${SLURMD_NODENAME:-$(hostname)} user local_port=${PKB_LOCAL_PORT:-8000}
    user=$(id -un)
    local login=$user@${PKB_LOGIN_HOST:-$SLURM_SUBMIT_HOST} local_url=http://127.0.0.1:$local_port
    read -r url address < <("$pkb" status | awk 'NR == 1 {url = $1} $1 == "gateway" {print url, $2}')
    case $url in
        https://127.0.0.1:* | https://localhost:*) local_url=${url%:*}:$local_port ;;
        https://*) local_url=$url ;; # The certificate does not cover the tunnel's end.
    esac
    case $address in
        127.* | '[::1]:'*) tunnel="ssh -N -L $local_port:$address -J $login $user@$node" ;;
        0.0.0.0:* | '[::]:'*) tunnel="ssh -N -L $local_port:$node:${address##*:} $login" ;;
        *) tunnel="ssh -N -L $local_port:$address $login" ;;
    esac
    {
        echo "Job $SLURM_JOB_ID serves on $node at $address. On your own computer, run"
        echo "  $tunnel"
        echo "${line//"$url"/$local_url}"
    } >"$connect_file"
    log "Ready. Connect with: $tunnel"
    log "The links are in $connect_file"
    scontrol update "JobId=$SLURM_JOB_ID" "Comment=$tunnel"
    while IFS= read -r line; do
        echo "${line//"$url"/$local_url}" >>"$connect_file"
    done
}

# Slurm kills every process KillWait seconds after TERM. A drain is cut short before that, so that
# there is time to remove the work files and vectors from this node.
kill_wait=$(scontrol show config | awk '$1 == "KillWait" {print $3}')
kill_wait=${kill_wait:-30}
drain_timeout=$((kill_wait > 20 ? kill_wait - 10 : kill_wait / 2))

command=(serve)
[[ -z ${PKB_QDRANT_PROGRAM:-} ]] || command=(serve-with-qdrant "$PKB_QDRANT_PROGRAM")
"$pkb" "${command[@]}" --port 0 "$@" > >(publish_connection_info) &
server=$!
[[ -z $cancelled$time_limit_near ]] || stop_server

# A signal ends `wait` early, while the server drains.
while [[ -z $cancelled ]] && kill -0 "$server" 2>/dev/null; do wait "$server"; done
drain_deadline=$((SECONDS + drain_timeout))
while kill -0 "$server" 2>/dev/null; do
    ((SECONDS < drain_deadline)) || kill -KILL "$server"
    sleep 0.2
done
wait "$server"
status=$?
log "The server has stopped, with status $status."
# A server that drained has removed them itself.
((status == 0)) || "$pkb" clean >&2

# A server that never became ready would fail again, and connect.txt may be another job's.
[[ -n $was_ready ]] || exit "$status"
rm -f "$connect_file"
scontrol update "JobId=$SLURM_JOB_ID" Comment=
if [[ -z $cancelled && (-n $time_limit_near || $status != 0) ]]; then
    log "Requeueing."
    scontrol requeue "$SLURM_JOB_ID" || log "Slurm refused to requeue the job. Submit it again."
fi
exit "$status"
