// Where the user is. It is in the fragment, which the daemon never sees.

export type Route = { page: "mesh" | "new" } | { page: "topology" | "edit"; name: string; operator?: string };

export function parse(hash: string): Route {
  const [page, name, operator] = hash.split("/").slice(1); // names have nothing that needs escaping
  if ((page === "topology" || page === "edit") && name) return { page, name, operator };
  return { page: page === "new" ? "new" : "mesh" };
}

export const href = (page: "topology" | "edit", name: string, operator?: string): string =>
  `#/${page}/${name}${operator ? `/${operator}` : ""}`;
