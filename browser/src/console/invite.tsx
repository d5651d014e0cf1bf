import { useEffect, useMemo, useState } from "preact/hooks";
import { encode } from "uqr";
import { call } from "./api.ts";
import { explain } from "./hooks.ts";
import { Choice, Dialog, Notice } from "./parts.tsx";

const roles: Record<string, [label: string, advice: string]> = {
  guest: [
    "A browser",
    "Scan it with a phone, or open the link. The tab lends its cores to operators that allow browsers.",
  ],
  host: ["A machine, as a host", "Run this on the machine. It will run operators and keep ledgers."],
  admin: [
    "A machine, as an admin",
    "Run this on the machine. It may do all that this daemon may, so send it privately.",
  ],
};

const lifetimes: [string, string][] = [
  ["3600", "An hour"],
  ["86400", "A day"],
  ["604800", "A week"],
];

function QR({ text }: { text: string }) {
  const { size, data } = useMemo(() => encode(text, { ecc: "L", border: 4 }), [text]); // a screen gets no smudges
  const modules = data.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg id="qr" viewBox={`0 0 ${size} ${size}`} role="img" aria-label="The invite as a QR code">
      <path d={modules.join("")} />
    </svg>
  );
}

export function Invite({ close }: { close: () => void }) {
  const [role, setRole] = useState("guest");
  const [ttl, setTTL] = useState("86400");
  const [made, setMade] = useState<{ invite?: string; failure?: string }>({});
  const [copied, setCopied] = useState(false);

  useEffect(() => {
    const stop = new AbortController();
    const show = (result: typeof made) => stop.signal.aborted || setMade(result);
    setMade({});
    setCopied(false);
    const request = { role, ttl_s: Number(ttl), url: role === "guest" };
    call<typeof made>("POST", "/invites", request, stop.signal).then(show, (error) =>
      show({ failure: explain(error) }),
    );
    return () => stop.abort();
  }, [role, ttl]);

  const { invite = "", failure = "" } = made;
  const text = invite && role !== "guest" ? `wlsp2p join ${invite}` : invite;
  const local = /^https?:\/\/(127\.|localhost[:/]|\[::1])/.test(invite);
  return (
    <Dialog title="Invite to the mesh" close={close}>
      <div class="row">
        <Choice
          label="Who"
          name="role"
          value={role}
          set={setRole}
          options={Object.entries(roles).map(([key, [label]]) => [key, label] as const)}
        />
        <Choice label="Valid for" name="ttl" value={ttl} set={setTTL} options={lifetimes} />
      </div>
      {role === "guest" && !failure && <div class="qr">{invite && <QR text={invite} />}</div>}
      <p class="muted">{roles[role][1]}</p>
      <div class="row">
        <input
          id="invitation"
          class="mono"
          readOnly
          value={text}
          aria-label="The invite"
          onFocus={(event) => event.currentTarget.select()}
        />
        <button
          type="button"
          onClick={() =>
            navigator.clipboard.writeText(text).then(
              () => setCopied(true),
              () => setCopied(false),
            )
          }
        >
          {copied ? "Copied" : "Copy"}
        </button>
      </div>
      <Notice
        tone="warn"
        text={
          local ? "This link works only on this machine. For other devices, start the daemon without `--listen`." : ""
        }
      />
      <Notice tone="bad" text={failure} />
    </Dialog>
  );
}
