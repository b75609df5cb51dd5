#!/usr/bin/env bash
# A one-node Kubernetes 1.34 on which pods really run: kubelet, containerd, kube-proxy and CoreDNS.
# All of it lives in user, network, mount and PID namespaces of its own, under unprivileged ids, so it changes
# nothing on the host and nothing outside reaches it. Making the id map takes root.
#   node.sh check DIR                       fails, with the reason, on a machine that cannot make one
#   node.sh fetch DIR PREFIX                gets Debian's programs, beside those in that conda prefix
#   node.sh up DIR                          runs it until it is killed, and writes DIR/kubeconfig
#   node.sh busybox DIR                     loads the image local/busybox:1
#   node.sh load DIR                        loads an archive of images from standard input
#   node.sh image DIR NAME ROOTFS CONFIG    loads a directory as an image; CONFIG is the OCI `config` object
#   node.sh run DIR COMMAND...              runs a host program on its network, with kubectl set up
# The node is 10.88.0.1 to its pods. Nothing enforces NetworkPolicies or container limits there.
set -euo pipefail
verb=$1 dir=$(realpath -m "$2") tools=/var/cache/leasehold-node node=10.88.0.1 first_id=200000
shift 2
path=$tools/deb/usr/bin:$tools/deb/usr/sbin:$tools/conda/bin:/usr/sbin:/usr/bin:/bin

fetch() {
  mkdir -p $tools && exec 9>$tools/lock && flock 9
  ln -sfn "$1" $tools/conda
  [[ -e $tools/done ]] && return
  mkdir -p $tools/deb && cd $tools/deb && apt-get update -qq
  apt-get download -qq containerd runc containernetworking-plugins busybox-static \
    nftables libnftables1 libnftnl11 libmnl0 libjansson4 libxtables12 libedit2 2>/dev/null
  for package in *.deb; do dpkg -x "$package" .; done
  chmod -R a+rX $tools && touch $tools/done
}

load() { nsenter -t "$(cat "$dir/pid")" -U -n -m -p env -i PATH="$path" ctr -n k8s.io images import - >/dev/null; }

refuse() { echo "$1" >&2 && exit 1; }

image() {
  local work digest
  work=$(mktemp -d)
  tar -C "$2" --owner=0 --group=0 -cf "$work/layer.tar" .
  digest=$(sha256sum "$work/layer.tar" | cut -d' ' -f1)
  echo "{\"architecture\": \"amd64\", \"os\": \"linux\", \"config\": $3,
    \"rootfs\": {\"type\": \"layers\", \"diff_ids\": [\"sha256:$digest\"]}}" >"$work/config.json"
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$1\"], \"Layers\": [\"layer.tar\"]}]" >"$work/manifest.json"
  tar -C "$work" -c layer.tar config.json manifest.json | load
  rm -r "$work"
}

# None of these programs is meant to end, so the last words of one that does go to DIR/crashes.log.
start() {
  {
    "$@" >"$1.log" 2>&1 || true
    echo "$1 has ended. The end of its log:"
    tail -n 40 "$1.log"
  } >>crashes.log &
}

control_plane() {
  local token
  token=$(openssl rand -hex 16)
  openssl genrsa -out sa.key 2048 2>/dev/null
  echo "$token,admin,admin,system:masters" >tokens.csv
  start etcd --data-dir /var/lib/etcd --unsafe-no-fsync
  start kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=certs --advertise-address=$node \
    --token-auth-file=tokens.csv --authorization-mode=RBAC --service-cluster-ip-range=10.89.0.0/24 \
    --service-account-{,signing-}key-file=sa.key --service-account-issuer=https://kubernetes.default.svc \
    --allow-privileged --kubelet-preferred-address-types=InternalIP
  until curl -fs --cacert certs/apiserver.crt -H "Authorization: Bearer $token" https://$node:6443/readyz; do sleep 0.5; done
  cat >kubeconfig <<Y
apiVersion: v1
kind: Config
current-context: node
clusters: [{name: node, cluster: {server: "https://$node:6443", certificate-authority-data: $(base64 -w0 certs/apiserver.crt)}}]
users: [{name: admin, user: {token: $token}}]
contexts: [{name: node, context: {cluster: node, user: admin}}]
Y
  start kube-scheduler --kubeconfig=kubeconfig --leader-elect=false --secure-port=0
  start kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --secure-port=0 \
    --service-account-private-key-file=sa.key --root-ca-file=certs/apiserver.crt
}

worker() {
  mkdir cni
  echo '{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": true,
    "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "10.88.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}' >cni/pods.conflist
  cat >containerd.toml <<Y
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "local/busybox:1"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = {bin_dir = "$tools/deb/usr/lib/cni", conf_dir = "$dir/cni"}
Y
  cat >kubelet.yaml <<Y
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $node
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
clusterDNS: [$node]
clusterDomain: cluster.local
resolvConf: ""
failSwapOn: false
cgroupsPerQOS: false
enforceNodeAllocatable: []
localStorageCapacityIsolation: false
featureGates:
  KubeletInUserNamespace: true
  # Resizing needs a pod's cgroup, and the kubelet crashes without one. It can also take a deleted pod for a resized one.
  InPlacePodVerticalScaling: false
Y
  printf '.:53 {\n kubernetes cluster.local {\n kubeconfig kubeconfig node\n }\n}\n' >Corefile
  start containerd -c containerd.toml
  until [[ -S /run/containerd/containerd.sock ]]; do sleep 0.2; done
  start kubelet --config kubelet.yaml --kubeconfig kubeconfig --node-ip $node
  start coredns
  LD_LIBRARY_PATH=$tools/deb/usr/lib/x86_64-linux-gnu start kube-proxy --kubeconfig kubeconfig --proxy-mode=nftables \
    --cluster-cidr=10.88.0.0/24 --conntrack-{max-per-core,tcp-timeout-established,tcp-timeout-close-wait}=0
}

case $verb in
  check)
    ((EUID == 0)) || refuse "it takes root"
    [[ $(uname -m) == x86_64 ]] || refuse "it takes an x86-64 processor"
    for program in apt-get ip openssl curl pgrep; do command -v $program >/dev/null || refuse "it takes $program"; done
    unshare -U -r -n -m -p -f --mount-proc ip link add bridge0 type bridge || refuse "the kernel gives it no namespaces"
    ;;
  fetch) fetch "$1" ;;
  up)
    chown $first_id:$first_id "$dir" && cd "$dir"
    unshare -U sleep 60 &
    holder=$!
    until [[ $(readlink /proc/$holder/ns/user) != "$(readlink /proc/$$/ns/user)" ]]; do sleep 0.05; done
    for map in uid_map gid_map; do echo "0 $first_id 65536" >/proc/$holder/$map; done
    nsenter -t $holder -U env -i PATH="$path" HOME="$dir" \
      unshare -n -m -p -f -u -i --kill-child --mount-proc bash ./node.sh init "$dir" &
    until pgrep -P $! >pid.new; do sleep 0.05; done
    mv pid.new pid && kill $holder && wait $!
    ;;
  busybox)
    cd "$dir" && mkdir -p busybox/{bin,tmp} && cp $tools/deb/bin/busybox busybox/bin
    chmod 1777 busybox/tmp
    for name in $(busybox/bin/busybox --list); do ln -s busybox "busybox/bin/$name" 2>/dev/null || true; done
    image local/busybox:1 busybox '{"Cmd": ["/bin/sleep", "1000000"], "Env": ["PATH=/bin"]}'
    ;;
  init)
    hostname node
    for place in /run /var/lib /var/log /opt; do mount -t tmpfs tmpfs $place; done
    ip link set lo up && ip link add cni0 up type bridge && ip address add $node/24 dev cni0 && ip route add default dev cni0
    echo 1 >/proc/sys/net/ipv4/ip_forward
    control_plane && worker && wait
    ;;
  run) exec nsenter -t "$(cat "$dir/pid")" -n env KUBECONFIG="$dir/kubeconfig" PATH="$PATH:$tools/conda/bin" "$@" ;;
  image) image "$@" ;;
  load) load ;;
esac
