// What a tab is told by its link, and by the daemon that served it.

export interface Link {
  readonly invite: string;
  readonly name?: string;
  readonly cores?: number;
  readonly transports?: string[];
  readonly slowdown?: number;
}

/** Options that make no sense are left out, since the visitor did not write them and cannot mend them. */
export function readLink({ search, hash }: { search: string; hash: string }): Link {
  const query = new URLSearchParams(search);
  const atLeastOne = (name: string) => {
    const n = Number(query.get(name));
    return Number.isFinite(n) && n >= 1 ? n : undefined;
  };
  const transports = query
    .getAll("transport")
    .flatMap((list) => list.split(","))
    .filter((name) => Object.hasOwn(transportNames, name));
  return {
    invite: hash.slice(1),
    name: query.get("name") ?? undefined,
    cores: atLeastOne("cores"),
    transports: transports.length > 0 ? transports : undefined,
    slowdown: atLeastOne("slowdown"),
  };
}

export const transportNames: Record<string, string> = {
  webtransport: "WebTransport",
  "webrtc-direct": "WebRTC",
  websocket: "WebSocket",
};

/** Package browser writes these into the page. */
const site = (name: string): string =>
  document.querySelector<HTMLMetaElement>(`meta[name="wlsp2p-${name}"]`)?.content ?? "";

export const version = (): string => site("version") || "dev";

/** This link at the daemon's HTTPS address, if it has one. */
export function secureLink(): { href: string; selfSigned: boolean } | undefined {
  const address = site("https");
  if (address === "") return undefined;
  // A daemon that listens everywhere gives only a port: the host that reached it once will do so again.
  const origin = address.startsWith(":") ? `https://${location.hostname}${address}` : address;
  return { href: `${origin}/${location.search}${location.hash}`, selfSigned: site("self-signed") === "true" };
}
