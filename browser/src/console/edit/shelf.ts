// Keeps drafts in the browser, until they are deployed or discarded. They may hold files, so that is IndexedDB.

import type { Store } from "../store.ts";
import type { Draft } from "./draft.ts";

const table = "drafts";

const settled = <T>(request: IDBRequest<T>) =>
  new Promise<T>((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

let database: Promise<IDBDatabase> | undefined;

async function open(): Promise<IDBDatabase> {
  const request = indexedDB.open("wlsp2p-console");
  request.onupgradeneeded = () => request.result.createObjectStore(table);
  return settled(request);
}

async function begin(mode: IDBTransactionMode): Promise<IDBTransaction> {
  database ??= open();
  return (await database).transaction(table, mode);
}

/** Another daemon may have this address one day. A new topology has the empty name. */
const keyOf = (store: Store, name: string) => `${store.about?.id}/${name}`;

/** Returns the draft of a topology, if one waits and the browser lets pages store anything. */
export const shelved = (store: Store, name: string): Promise<Draft | undefined> =>
  begin("readonly")
    .then((transaction) => settled(transaction.objectStore(table).get(keyOf(store, name))))
    .catch(() => undefined);

/** Keeps the draft of a topology, or none. */
export async function shelve(store: Store, name: string, draft?: Draft): Promise<void> {
  const transaction = await begin("readwrite");
  if (draft) transaction.objectStore(table).put(draft, keyOf(store, name));
  else transaction.objectStore(table).delete(keyOf(store, name));
  transaction.commit();
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
}
