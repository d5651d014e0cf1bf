import { count } from "../../page/format.ts";
import { percent, rate } from "../format.ts";
import { Bar, Icon } from "../parts.tsx";
import { href } from "../route.ts";
import type { Topology } from "../store.ts";
import type { Peer } from "../types.ts";

/** Names one operator on one peer. */
export const chipID = (topology: string, operator: string, peer: string): string => `${topology}/${operator}@${peer}`;

const lowBattery = 20;

export function PeerCard({ peer, topologies }: { peer: Peer; topologies: Topology[] }) {
  const work = topologies
    .map((topology) => {
      const { order, operators } = topology.status;
      return {
        ...topology,
        names: order.filter((name) => operators[name].instances.some((at) => at.peer === peer.name)),
      };
    })
    .filter(({ names }) => names.length > 0);
  const idle = !peer.alive ? "Away" : peer.view ? `Watches ${peer.view}` : peer.paused ? "Paused" : "Idle";
  return (
    <article class={`peer ${peer.alive ? "" : "gone"}`} data-peer={peer.name}>
      <div class="who">
        <Icon name={peer.kind} />
        <h3 title={peer.name}>{peer.name}</h3>
        {peer.alive && peer.battery !== null && <Battery level={peer.battery} />}
        <small>
          {peer.kind === "browser" ? "browser" : peer.role} · {count(peer.cores, "core")}
          {peer.self && " · here"}
        </small>
      </div>
      {peer.alive && (
        <p class="load">
          Load
          <Bar share={peer.cpu} tone={peer.cpu > 0.85 ? "warn" : undefined} />
          <span class="number">{percent(peer.cpu)}</span>
        </p>
      )}
      {work.map(({ status, rates, hue, names }) => (
        <div key={status.name} class={`work hue-${hue}`}>
          <h4>{status.name}</h4>
          {names.map((name) => {
            const { kind, health } = status.operators[name];
            const trouble =
              status.bottleneck === name ? "the bottleneck" : (health === "retrying" || health === "failed") && health;
            return (
              <a
                key={name}
                class={trouble ? "chip warn" : "chip"}
                data-chip={chipID(status.name, name, peer.name)}
                href={href("topology", status.name, name)}
                title={trouble ? `${name} is ${trouble}` : name}
              >
                <Icon name={trouble ? "warn" : (kind ?? "script")} />
                <b>{name}</b>
                <span class="number">{rate(rates.flowOn(name, peer.name))}</span>
              </a>
            );
          })}
        </div>
      ))}
      {work.length === 0 && <p class="idle">{idle}</p>}
    </article>
  );
}

const Battery = ({ level }: { level: number }) => (
  <span class={`battery number ${level <= lowBattery ? "bad" : ""}`}>
    <svg viewBox="0 0 22 12" role="img" aria-label="Battery">
      <path d="M2.5.5h14a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-14a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2M20.5 4v4" />
      <rect x="2.5" y="2.5" width={(level / 100) * 14} height="7" rx="0.7" />
    </svg>
    {percent(level / 100)}
  </span>
);
