// What the console reads of the API. docs/openapi.json has all of it.

export interface About {
  name: string;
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
  utility_detail?: { now: number; best: number; delay_ms: number; path: string[]; why: string };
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
  instances: ({ peer: string; workers: number; in: number } & Health)[];
  of?: string;
  manual?: Placement;
  kind?: string;
  from?: string[];
  queued?: number;
  throttled?: boolean;
  buffer?: { records: number; dropped: number; full: boolean };
}

export interface Explanation {
  operators: Explained[] | null;
  decisions: Decision[];
}

export interface Explained {
  name: string;
  busy: number;
  peers: { peer: string; rank: number; chosen: boolean; fit: boolean; reason: string }[] | null;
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
}
