// Draws a graph of operators, as dagre lays it out.

import { Graph as Dagre, layout, type Point } from "@dagrejs/dagre";
import type { ComponentChildren } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { useWidth } from "./hooks.ts";
import { producer } from "./rates.ts";
import type { Outline } from "./types.ts";

export interface Edge {
  from: string;
  port: string;
  to: string;
}

interface Props {
  operators: Outline[];
  size: { width: number; height: number };
  node: (operator: Outline) => ComponentChildren;
  /** What is written on an edge, and whether records flow along it. */
  edge: (edge: Edge) => { label: string; flowing?: boolean };
  /** The room between two operators. */
  gap: number;
}

/** Below this width the graph runs downward. */
const narrow = 620;
/** Text any smaller is hard to read, so a larger graph scrolls. */
const minScale = 0.7;
const margin = 12;

function arrange({ operators, size, gap }: Props, down: boolean) {
  const graph = new Dagre({ multigraph: true });
  graph.setGraph({
    rankdir: down ? "TB" : "LR",
    ranksep: down ? gap * 0.6 : gap,
    nodesep: 18,
    marginx: margin,
    marginy: margin,
  });
  for (const { name } of operators) graph.setNode(`:${name}`, { ...size }); // the prefix keeps `constructor` a mere name
  const edges = operators.flatMap(({ name: to, from: inputs }) =>
    inputs.map((input) => {
      const from = producer(input, (name) => graph.hasNode(`:${name}`));
      graph.setEdge(`:${from}`, `:${to}`, {}, input);
      return { from, to, input, port: input.slice(from.length + 1) };
    }),
  );
  layout(graph);

  const centre = (name: string) => graph.node(`:${name}`) as Point;
  const side = ({ x, y }: Point, sign: number, gap = 0): Point =>
    down ? { x, y: y + sign * (size.height / 2 + gap) } : { x: x + sign * (size.width / 2 + gap), y };
  const bend = (a: Point, b: Point) => {
    const [x, y] = [(a.x + b.x) / 2, (a.y + b.y) / 2];
    return down ? `C${a.x} ${y} ${b.x} ${y} ${b.x} ${b.y}` : `C${x} ${a.y} ${x} ${b.y} ${b.x} ${b.y}`;
  };
  const lines = edges.map((edge) => {
    // dagre's first and last bends lie between two ranks, where a curve does better.
    const between: Point[] = graph.edge(`:${edge.from}`, `:${edge.to}`, edge.input).points.slice(2, -2);
    const clear = between.flatMap((point, i) => (i % 2 ? [] : [side(point, -1), side(point, 1)]));
    const [start, end] = [side(centre(edge.from), 1), side(centre(edge.to), -1, 7)];
    const way = [start, ...clear, end];
    const [a, b] = way.slice(Math.floor(way.length / 2) - 1);
    return {
      ...edge,
      path: `M${start.x} ${start.y}${way
        .slice(1)
        .map((point, i) => bend(way[i], point))
        .join("")}`,
      tip: `M${end.x} ${end.y}${down ? "h-4l4 7 4-7z" : "v-4l7 4-7 4z"}`,
      middle: { left: `${(a.x + b.x) / 2}px`, top: `${(a.y + b.y) / 2}px` },
    };
  });
  const { width = 0, height = 0 } = graph.graph();
  return { width, height, centre, lines };
}

export function Graph(props: Props) {
  const { operators, size } = props;
  const frame = useRef<HTMLDivElement>(null);
  const room = useWidth(frame);
  const down = room < narrow;
  const shape = JSON.stringify(operators.map(({ name, from }) => [name, from]));
  const { width, height, centre, lines } = useMemo(() => arrange(props, down), [shape, down]);
  const scale = Math.max(Math.min(room / width, 1), minScale);
  const edges = lines.map((line) => ({ ...line, ...props.edge(line), key: `${line.input} ${line.to}` }));
  const box = (scale: number) => ({
    width: `${Math.floor(width * scale)}px`,
    height: `${Math.ceil(height * scale)}px`,
  });

  return (
    <div class="graph" ref={frame}>
      <div class="extent" style={box(scale)}>
        <div class="sheet" style={{ ...box(1), scale: String(scale) }}>
          <svg class="wires" aria-hidden="true">
            {edges.map(({ key, from, to, path, tip, flowing }) => (
              <g key={key} data-from={from} data-to={to}>
                <path class="wire" d={path} />
                {flowing && <path class="flow" d={path} />}
                <path class="tip" d={tip} />
              </g>
            ))}
          </svg>
          {edges.map(
            ({ key, label, middle }) =>
              label && (
                <span key={key} class="label number" style={middle} aria-hidden="true">
                  {label}
                </span>
              ),
          )}
          {operators.map((operator) => {
            const { x, y } = centre(operator.name);
            const place = {
              left: `${x - size.width / 2}px`,
              top: `${y - size.height / 2}px`,
              width: `${size.width}px`,
              height: `${size.height}px`,
            };
            return (
              <div key={operator.name} class="spot" style={place}>
                {props.node(operator)}
              </div>
            );
          })}
        </div>
      </div>
    </div>
  );
}
