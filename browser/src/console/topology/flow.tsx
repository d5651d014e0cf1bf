// A topology's graph, with what flows through it.

import { compact, percent, rate } from "../format.ts";
import { type Edge, Graph } from "../graph.tsx";
import { Bar, Icon } from "../parts.tsx";
import { href } from "../route.ts";
import type { Topology } from "../store.ts";
import type { Explained, Operator, Outline } from "../types.ts";

const size = { width: 184, height: 100 };

/** What most needs saying of an operator, if anything. */
function flagOf(op: Operator, failed: boolean, bottleneck: boolean): [text: string, tone: string] | undefined {
  if (failed) return ["failed", "bad"];
  if (op.health && op.health !== "ok") return [op.health, op.health === "failed" ? "bad" : "warn"];
  if (op.rejects > 0) return [`${compact(op.rejects)} set aside`, "warn"];
  if (bottleneck) return ["bottleneck", "warn"];
  if (op.buffer?.full) return ["buffer full", "warn"];
  if (op.throttled) return ["held back", "quiet"];
  if (op.errors > 0) return [`${compact(op.errors)} refused`, "quiet"];
}

export function Flow(props: { topology: Topology; explained: Map<string, Explained>; chosen: string }) {
  const { status, rates } = props.topology;
  const running = status.state === "running";
  // An older supervisor tells the edges only when it explains.
  const inputs = (name: string) =>
    status.operators[name].from ?? (status.operators[name].kind ? [] : (props.explained.get(name)?.from ?? []));
  const operators = status.order.map((name) => ({
    name,
    kind: status.operators[name].kind ?? "script",
    from: inputs(name),
  }));

  // Counts are kept by operator. With several inputs, only the sender's tells of one edge, and not of a side output.
  const edge = ({ from, port, to }: Edge) => {
    const records = inputs(to).length === 1 ? rates.in(to) : port ? undefined : rates.out(from);
    const label = [port, running && records !== undefined && rate(records)].filter(Boolean).join(" ");
    return { label, flowing: (records ?? 0) > 0 };
  };

  const node = ({ name, kind }: Outline) => {
    const op = status.operators[name];
    const busy = props.explained.get(name)?.busy ?? 0;
    const flag = flagOf(op, status.failure?.operator === name, status.bottleneck === name);
    const peers = [...new Set(op.instances.map(({ peer }) => peer))];
    const queue = op.buffer?.records ?? op.queued ?? (kind === "source" || kind === "keyed" ? 0 : undefined);
    const handled = kind === "source" ? op.out : op.in;
    const choose = () => location.replace(href("topology", status.name, name));
    return (
      <button
        type="button"
        class={`node ${flag?.[1] ?? ""}`}
        data-operator={name}
        aria-pressed={name === props.chosen}
        onClick={choose}
      >
        <span class="name">
          <Icon name={kind} />
          <b title={name}>{name}</b>
          {peers.length > 1 && <span class="clones">×{peers.length}</span>}
        </span>
        <span class="where">{peers.length > 0 ? `on ${peers.join(", ")}` : running ? "not placed" : kind}</span>
        <span class="figures number">
          <b>{running ? rate(rates.flow(name)) : `${compact(handled)} ${handled === 1 ? "record" : "records"}`}</b>
          {running && queue !== undefined && <span>queue {compact(queue)}</span>}
          {running && queue === undefined && <span>{percent(busy)} busy</span>}
        </span>
        {running && <Bar share={busy} tone={busy > 0.8 ? "warn" : undefined} />}
        {flag && <span class={`flag ${flag[1]}`}>{flag[0]}</span>}
      </button>
    );
  };
  return <Graph operators={operators} size={size} gap={84} node={node} edge={edge} />;
}
