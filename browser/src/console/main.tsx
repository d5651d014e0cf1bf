// The console: it shows the mesh as one daemon sees it, and lets an admin steer.

import { render } from "preact";
import { useState } from "preact/hooks";
import { sentence } from "../page/format.ts";
import { takeToken } from "./api.ts";
import { EditPage } from "./edit/page.tsx";
import { keepFocus } from "./focus.ts";
import { clock } from "./format.ts";
import { HistoryPage } from "./history.tsx";
import { Invite } from "./invite.tsx";
import { MeshPage } from "./mesh/page.tsx";
import { Blank, Icon, Prose } from "./parts.tsx";
import { href, parse, type Route } from "./route.ts";
import { Store } from "./store.ts";
import { TopologyPage } from "./topology/page.tsx";

function Page({ route }: { route: Route }) {
  if (store.link === "refused") {
    return (
      <Blank title="This page needs its link">
        <p>
          <Prose
            text={
              sentence(store.refusal) ||
              "Run `wlsp2p console` on the daemon's machine, and open the link that it prints. A link's token lasts only in the tab that opened it."
            }
          />
        </p>
      </Blank>
    );
  }
  if (!store.about) return null;
  switch (route.page) {
    case "mesh":
      return <MeshPage store={store} />;
    case "topology":
      return <TopologyPage key={route.name} store={store} name={route.name} operator={route.operator} />;
    case "edit":
      return (
        <EditPage key={route.name} store={store} name={route.name} operator={route.operator} place={route.place} />
      );
    case "history":
      return <HistoryPage key={route.name} store={store} name={route.name} />;
    case "new":
      return <EditPage key="" store={store} name="" />;
  }
}

function Header({ route }: { route: Route }) {
  const [inviting, setInviting] = useState(false);
  const { about, link } = store;
  return (
    <header>
      <nav aria-label="Breadcrumbs">
        <a class="brand" href="#/" aria-label="wlsp2p: the mesh">
          <img src="icon.svg" alt="" width="26" height="26" />
          <span>wlsp2p</span>
        </a>
        {route.page !== "mesh" && <a href="#/">Mesh</a>}
        {(route.page === "edit" || route.page === "history") && <a href={href("topology", route.name)}>{route.name}</a>}
      </nav>
      {about && link !== "refused" && (
        <span id="link" class={`pill ${link === "live" ? "good" : "bad"}`} title={`wlsp2p ${about.version}`}>
          <span class="daemon">{link === "live" ? about.name : `${about.name} is away`}</span>
          {link === "live" && !store.admin && <small>read only</small>}
        </span>
      )}
      {store.admin && link !== "refused" && (
        <button id="invite" type="button" onClick={() => setInviting(true)}>
          <Icon name="invite" />
          Invite
        </button>
      )}
      {inviting && <Invite close={() => setInviting(false)} />}
    </header>
  );
}

function App() {
  const route = parse(location.hash);
  const away = store.link === "away";
  return (
    <>
      <Header route={route} />
      <div id="away" role="status">
        {away && (
          <p>
            <b>{store.about?.name ?? "The daemon"} does not answer.</b>{" "}
            {store.heard > 0 && `This is how things stood at ${clock(store.heard)}. `}
            The console goes on by itself when it is back.
          </p>
        )}
      </div>
      <main class={away ? "stale" : ""}>
        <Page route={route} />
      </main>
      <footer>
        <a class="licences" href="licenses.txt" target="_blank" rel="noopener">
          Open-source licences
        </a>
      </footer>
    </>
  );
}

const draw = () => render(<App />, document.body);

takeToken();
const store = new Store(draw);
addEventListener("hashchange", ({ oldURL }) => {
  if (takeToken()) store.reconnect();
  const place = (hash: string) => hash.split("/", 3).join();
  if (place(new URL(oldURL).hash) !== place(location.hash)) scrollTo(0, 0);
  draw();
});
document.body.replaceChildren();
keepFocus();
draw();
