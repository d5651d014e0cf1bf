// Where the user is. It is in the fragment, which the daemon never sees.

/** A place in a file. */
export interface Place {
  file: string;
  line: number;
  column: number;
}

type Page = "topology" | "edit" | "history";

export type Route = { page: "mesh" | "new" } | { page: Page; name: string; operator?: string; place?: Place };

export function parse(hash: string): Route {
  const [path, query] = hash.split("?");
  const [page, name, operator] = path.split("/").slice(1); // names have nothing that needs escaping
  const { file, line, column } = Object.fromEntries(new URLSearchParams(query));
  const place = file ? { file, line: Number(line) || 1, column: Number(column) || 0 } : undefined;
  if ((page === "topology" || page === "edit" || page === "history") && name) return { page, name, operator, place };
  return { page: page === "new" ? "new" : "mesh" };
}

export function href(page: Page, name: string, operator?: string, place?: Place): string {
  const query = place ? `?file=${encodeURIComponent(place.file)}&line=${place.line}&column=${place.column}` : "";
  return `#/${page}/${name}${operator ? `/${operator}` : ""}${query}`;
}
