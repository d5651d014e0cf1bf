// What the console reads of the API. docs/openapi.json has all of it.

export interface About {
  name: string;
  id: string;
  role: string;
  version: string;
  access: "read" | "admin";
}

export interface Peer {
  name: string;
  id: string;
  kind: "daemon" | "browser";
  alive: boolean;
  cores: number;
  battery: number | null;
  cluster: string;
  role: string;
  self: boolean;
  cpu: number;
  paused: boolean;
  view: string;
}

export type State = "pending" | "running" | "finished" | "failed" | "stopped";

export interface Status {
  name: string;
  state: State;
  reason: string;
  supervisor: string;
  keepers: string[];
  progress: { done: number; total: number; eta_s: number | null };
  operators: Record<string, Operator>;
  order: string[];
  warnings: string[];
  bottleneck: string;
  rejects: number;
  owed: number;
  draining?: boolean;
  utility_detail?: { now: number; best: number; why: string };
  latency?: Latency;
  failure?: { operator: string; record?: string };
  deploy?: string;
}

export interface Latency {
  median_ms: number;
  p99_ms: number;
}

export interface SeriesPoint {
  time: string;
  running: boolean;
  in: number;
  out: number;
  latency?: Latency;
  utility?: number;
  best?: number;
}

export interface Health {
  health?: "ok" | "connecting" | "retrying" | "failed";
  detail?: string;
  last_error?: string;
}

export interface Placement {
  peer?: string;
  peers?: number;
}

export interface Operator extends Health {
  in: number;
  out: number;
  errors: number;
  late: number;
  rejects: number;
  instances: ({ id: number; peer: string; workers: number; in: number } & Health)[];
  of?: string;
  manual?: Placement;
  kind?: string;
  from?: string[];
  queued?: number;
  throttled?: boolean;
  latency?: Latency;
  buffer?: { records: number; dropped: number; full: boolean };
}

export interface Explanation {
  operators: Explained[] | null;
  decisions: Decision[];
}

export interface Explained {
  name: string;
  busy: number;
  peers: { peer: string; rank: number; chosen: boolean; fit: boolean; eligible: boolean; reason: string }[] | null;
  from: string[];
  key?: string;
  does?: string;
  query?: string;
}

export interface Decision {
  time: string;
  operator: string;
  kind: string;
  action: string;
  cause: string;
}

export interface LogLine {
  time: string;
  operator?: string;
  peer?: string;
  level: string;
  text: string;
}

export interface MeshEvent {
  time: string;
  kind: string;
  topology?: string;
  text: string;
}

export interface Glimpse {
  records: string[];
  skipped: number;
}

export interface Reject {
  operator: string;
  time: string;
  error: string;
  record: unknown;
  count: number;
}

export interface Taken {
  taken: number;
  left: number;
  obstacles: string[];
}

export interface Sources {
  revision: string;
  main: string;
  files: Record<string, string>;
  packages: string[];
}

export interface Outline {
  name: string;
  kind: string;
  from: string[];
}

export interface Problem {
  file: string;
  line: number;
  column: number;
  message: string;
}

export interface Verdict {
  problems: Problem[];
  name: string;
  operators: Outline[];
  home: string;
  folder: string;
  uploads?: string[];
  dry_run?: DryRun;
}

export interface DryRun {
  action: "create" | "update" | "start over" | "none";
  settings: string[] | null;
  operators: {
    name: string;
    change: string;
    keys: string[] | null;
    state: "kept" | "discarded" | "in the way" | "none";
  }[];
  refusal?: string;
  reset?: string[];
}

export interface Trial {
  problems: Problem[];
  outputs: Record<string, { record: unknown }[]> | null;
  failure?: { operator: string; text: string };
  logs: LogLine[] | null;
}

export interface Version {
  version: number;
  time?: string;
  by: string;
  rollback_of?: number;
  current: boolean;
}

export interface KeyState {
  key: unknown;
  state: unknown;
  timer?: string;
  part?: string;
}

export interface Connector {
  type: string;
  role: "source" | "sink";
  title: string;
  doc: string;
  keys: Key[];
}

export interface Key {
  name: string;
  type: string;
  doc: string;
  required: boolean;
  default?: string;
  choices?: string[];
  schemes?: string[];
}
