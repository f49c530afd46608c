// Reads what packing.py wrote. A column is decoded when it is first plotted.
Workbench.unpack = async (text) => {
  const DECADES = 700;
  const letters = atob(text);
  const packed = new Uint8Array(letters.length);
  for (let i = 0; i < packed.length; i++) packed[i] = letters.charCodeAt(i);
  const reader = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const whole = await new Response(reader).arrayBuffer();
  const length = new DataView(whole).getUint32(0, true);
  const data = JSON.parse(new TextDecoder().decode(new Uint8Array(whole, 4, length)));

  function decode(bytes, [count, width, order, digits, finest, factor]) {
    const values = new Float64Array(count);
    for (let plane = width - 1; plane >= 0; plane--)
      for (let i = 0; i < count; i++) values[i] = 256 * values[i] + bytes[plane * count + i];
    for (let i = 0; i < count; i++) values[i] = values[i] % 2 ? -(values[i] + 1) / 2 : values[i] / 2;
    for (let pass = 0; pass < order; pass++) for (let i = 1; i < count; i++) values[i] += values[i - 1];
    const least = 10 ** (digits - 1), decade = 9 * least, powers = [];
    return values.map((code) => {
      const size = Math.abs(code);
      if (size >= DECADES * decade) return size > DECADES * decade ? NaN : code * Infinity;
      const above = Math.max(0, Math.floor((size - least) / decade)), exponent = finest + above;
      const power = (powers[above] ??= Number(`1e${Math.abs(exponent)}`));
      const figures = Math.sign(code) * (size - above * decade);
      return (exponent < 0 ? figures / power : figures * power) / factor;
    });
  }

  let offset = 4 + length;
  const columns = data.columns.map((column) => {
    const bytes = new Uint8Array(whole, offset, column[0] * column[1]);
    offset += bytes.length;
    let values;
    return () => (values ??= decode(bytes, column));
  });
  for (const curve of data.traces.flatMap((trace) => trace.curves)) {
    const [, , , digits, finest, factor] = data.columns[curve.y];
    const [times, kept] = [columns[curve.t], columns[curve.kept]];
    let thinned;
    Object.assign(curve, { digits, resolution: 10 ** finest / factor, end: times().at(-1) });
    Object.defineProperties(curve, {
      t: { get: kept ? () => (thinned ??= kept().map((index) => times()[index])) : times },
      y: { get: columns[curve.y] },
    });
  }
  return data;
};
