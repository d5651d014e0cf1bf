# Alert rules for Prometheus: name this file under `rule_files:`.
# Every daemon reports the whole mesh, so the rules take one answer of all that are scraped.
groups:
  - name: wlsp2p
    rules:
      - alert: Wlsp2pTopologyFailed
        expr: max by (topology) (wlsp2p_topology_state{state="failed"}) == 1
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.topology }} has failed; see wlsp2p status {{ $labels.topology }}"}
      - alert: Wlsp2pTopologyPending
        expr: max by (topology) (wlsp2p_topology_state{state="pending"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.topology }} cannot run; see wlsp2p status {{ $labels.topology }}"}
      - alert: Wlsp2pRejects
        expr: max by (topology, operator) (wlsp2p_operator_rejects) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.topology }}/{{ $labels.operator }} has set records aside; see wlsp2p rejects {{ $labels.topology }}"}
      - alert: Wlsp2pConnectorDown
        expr: min by (topology, operator) (wlsp2p_operator_healthy) == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.topology }}/{{ $labels.operator }} does not reach its server"}
      - alert: Wlsp2pBufferNearlyFull
        expr: max by (topology, operator) (wlsp2p_operator_buffer_bytes / wlsp2p_operator_buffer_max_bytes) >= 0.8
        labels: {severity: warning}
        annotations: {summary: "the buffer of {{ $labels.topology }}/{{ $labels.operator }} is nearly full"}
      - alert: Wlsp2pPeerAway
        expr: min by (peer) (wlsp2p_peer_alive{kind="daemon"}) == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.peer }} is away"}
      - alert: Wlsp2pDiskNearlyFull
        expr: wlsp2p_disk_free_bytes < wlsp2p_disk_size_bytes / 10 and wlsp2p_disk_free_bytes < 5 * 2 ^ 30
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "the disk of {{ $labels.instance }} is nearly full"}
      - alert: Wlsp2pDiskFull
        expr: max by (peer) (wlsp2p_peer_disk_full) == 1
        labels: {severity: critical}
        annotations: {summary: "the disk of {{ $labels.peer }} is full, and it stores no more records"}
      - alert: Wlsp2pMeshGone
        expr: absent(wlsp2p_daemon_info)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "no wlsp2p daemon answers"}
