// Which of a daemon's addresses a page can dial, and in what order.

import { type Multiaddr, multiaddr } from "@multiformats/multiaddr";
import { Daemon } from "../wire/mesh.ts";

/** The best first. */
export const transports = ["webtransport", "webrtc-direct", "websocket"] as const;
export type Transport = (typeof transports)[number];

export interface Way {
  readonly transport: Transport;
  readonly address: Multiaddr;
}

const maxPerTransport = 3;

const dialInfoURL = () => new URL("p2p", location.href);

/** What the daemon that served this page says of itself. */
interface DialInfo {
  readonly mesh: string;
  readonly self: string;
  readonly daemons: Daemon[];
}

/** Returns nothing if that daemon does not answer. */
export async function fetchDialInfo(): Promise<DialInfo | undefined> {
  try {
    const response = await fetch(dialInfoURL(), { signal: AbortSignal.timeout(10_000) });
    const { mesh, self, daemons } = await response.json();
    return { mesh, self, daemons: daemons.map(Daemon.create) };
  } catch {
    return undefined;
  }
}

/** Returns the ways to a daemon, in a list for each transport that has any. `served` says that it served this page. */
export function waysTo(daemon: Daemon, served: boolean, allowed: readonly string[]): Way[][] {
  // A daemon behind a proxy or a NAT does not know the address that it is reached at, but its page does.
  const own = served ? [dialInfoURL().href.replace(/^http/, "ws"), ...daemon.addrs.flatMap(atPageHost)] : [];
  const ways = [...new Set([...own, ...daemon.addrs])].flatMap((text) => parse(text, daemon.id) ?? []);
  return transports
    .filter((transport) => allowed.includes(transport) && supported(transport))
    .map((transport) => ways.filter((way) => way.transport === transport).slice(0, maxPerTransport))
    .filter((list) => list.length > 0);
}

function supported(transport: Transport): boolean {
  if (transport === "webtransport") return "WebTransport" in globalThis; // not on a plain-http page
  return transport === "websocket" || "RTCPeerConnection" in globalThis;
}

function atPageHost(address: string): string[] {
  const here = hostPart(location.hostname === "localhost" ? "127.0.0.1" : location.hostname);
  const family = here.slice(0, "/ip4/".length);
  return family !== "/dns/" && address.startsWith(family) ? [address.replace(/^\/ip.\/[^/]+/, here)] : [];
}

function hostPart(hostname: string): string {
  if (hostname.startsWith("[")) return `/ip6/${hostname.slice(1, -1)}`;
  return /^[\d.]+$/.test(hostname) ? `/ip4/${hostname}` : `/dns/${hostname}`;
}

const isLoopback = (address: string) => /^\/(ip4\/127\.|ip6\/::1\/|dns\/localhost\/)/.test(address);

function parse(text: string, id: string): Way | undefined {
  try {
    const socket = text.startsWith("ws");
    if (text.startsWith("ws:") && location.protocol === "https:") return undefined; // mixed content
    const address = socket ? fromURL(new URL(text)) : text;
    // A page from elsewhere would be dialling its visitor's own machine.
    if (isLoopback(address) && !isLoopback(`${hostPart(location.hostname)}/`)) return undefined;
    const transport = socket ? "websocket" : transports.find((name) => text.includes(`/${name}/`));
    return transport && { transport, address: multiaddr(`${address}/p2p/${id}`) };
  } catch {
    return undefined; // of a newer daemon, perhaps
  }
}

function fromURL({ protocol, hostname, port, pathname }: URL): string {
  const secure = protocol === "wss:";
  const socket = `tcp/${port || (secure ? 443 : 80)}/${secure ? "wss" : "ws"}`;
  return `${hostPart(hostname)}/${socket}/http-path/${encodeURIComponent(pathname.slice(1))}`;
}
