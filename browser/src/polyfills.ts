// What libraries call and the oldest browsers lack. The bundler puts each in the place of its name.

function withResolvers<T>() {
  let resolve!: (value: T | PromiseLike<T>) => void;
  let reject!: (reason?: unknown) => void;
  const promise = new Promise<T>((...settle) => {
    [resolve, reject] = settle;
  });
  return { promise, resolve, reject };
}

export { withResolvers as "Promise.withResolvers" };
