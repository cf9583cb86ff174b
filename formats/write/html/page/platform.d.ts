// Browsers have this, and TypeScript 4.8 does not know it.
declare const DecompressionStream: new (format: "deflate") => TransformStream<Uint8Array, Uint8Array>;
