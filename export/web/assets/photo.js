// A photo's pixels as `read_image` gives them in Python. A canvas alone would
// blacken what is transparent, drop the lower 8 of 16 bits, and leave a WebP on its side.

const FULL_SIZE_PIXELS = 1 << 22, STRIP_PIXELS = 1 << 21;
const SIXTEEN_BITS = [0, 65536];
const ADAM7 = [[0, 0, 8, 8], [4, 0, 8, 8], [0, 4, 4, 8], [2, 0, 4, 4], [0, 2, 2, 4], [1, 0, 2, 2], [0, 1, 1, 2]];

const textAt = (bytes, at, length = 4) => String.fromCharCode(...bytes.subarray(at, at + length));
const numbersOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** Upright RGBA. `levels` are the samples that are black and white in a photo of over 8 bits. */
async function readPhoto(file, levels) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const [isJpeg, isPng] = [bytes[0] === 0xff && bytes[1] === 0xd8, textAt(bytes, 1, 3) === "PNG"];
  // Safari would show a TIFF, with only the upper bits of a deep one.
  if (/^(II|MM)/.test(textAt(bytes, 0))) throw new Error("TIFF");
  const chunks = isPng ? chunksOf(bytes, 8, false) : textAt(bytes, 8) === "WEBP" ? chunksOf(bytes, 12, true) : new Map();
  const orientation = takeOrientation(isJpeg ? jpegExif(bytes) : (chunks.get("eXIf") ?? chunks.get("EXIF"))?.[0]);
  const stored = await (isPng ? decodePng(chunks, levels) : decodeInBrowser(bytes, !isJpeg));
  const { width, height } = stored, fromCamera = isJpeg || textAt(bytes, 4) === "ftyp";
  let reduction = 1;
  while (Math.max(width, height) > MAX_SIDE * reduction
    || (fromCamera && reduction < 8 && width * height > FULL_SIZE_PIXELS * reduction ** 2)) reduction *= 2;
  try {
    return upright(stored, reduction, orientation);
  } finally {
    stored.close?.();
  }
}

/** The bodies of a PNG's chunks, or of a WebP's, by their name. */
function chunksOf(bytes, at, riff) {
  const chunks = new Map(), numbers = numbersOf(bytes);
  for (let size; at + 8 <= bytes.length; at += 8 + size + (riff ? size % 2 : 4)) {
    const name = textAt(bytes, riff ? at : at + 4);
    size = numbers.getUint32(riff ? at + 4 : at, riff);
    if (!chunks.has(name)) chunks.set(name, []);
    chunks.get(name).push(bytes.subarray(at + 8, at + 8 + size));
  }
  return chunks;
}

function jpegExif(bytes) {
  for (let at = 2; bytes[at] === 0xff && bytes[at + 1] !== 0xda; at += 2 + 256 * bytes[at + 2] + bytes[at + 3]) {
    if (bytes[at + 1] === 0xe1 && textAt(bytes, at + 4) === "Exif") return bytes.subarray(at + 4);
  }
}

/** The EXIF orientation, which is set to 1 where it lies, as browsers differ on when they apply it. */
function takeOrientation(exif) {
  try {
    const tiff = numbersOf(exif.subarray(textAt(exif, 0) === "Exif" ? 6 : 0)), little = tiff.getUint8(0) === 0x49;
    const start = tiff.getUint32(4, little), end = start + 2 + 12 * tiff.getUint16(start, little);
    for (let at = start + 2; at < end; at += 12) {
      const value = tiff.getUint16(at + 8, little);
      if (tiff.getUint16(at, little) !== 0x0112 || value < 1 || value > 8) continue;
      tiff.setUint16(at + 8, 1, little);
      return value;
    }
  } catch {} // There is none, or it is damaged.
  return 1;
}

/** A stored picture gives `rows(top, count)` as RGBA. Safari on a phone makes no canvas of a large photo. */
async function decodeInBrowser(bytes, mayBeClear) {
  const bitmap = await createImageBitmap(new Blob([bytes]), { colorSpaceConversion: "none", premultiplyAlpha: "none" });
  const { width, height } = bitmap, canvas = document.createElement("canvas");
  const rows = (top, count) => {
    const pen = Object.assign(canvas, { width, height: count }).getContext("2d", { willReadFrequently: true });
    pen.drawImage(bitmap, 0, -top);
    return pen.getImageData(0, 0, width, count).data;
  };
  let clear = false;
  for (let top = 0; mayBeClear && !clear && top < height; top += 256) {
    clear = rows(top, Math.min(256, height - top)).some((byte, i) => i % 4 === 3 && byte < 255);
  }
  if (!clear) return { width, height, rows, close: () => bitmap.close() };
  const frame = new VideoFrame(bitmap, { timestamp: 0 }), data = new Uint8Array(4 * width * height);
  await frame.copyTo(data);
  if (frame.format.startsWith("BGR")) for (let i = 0; i < data.length; i += 4) [data[i], data[i + 2]] = [data[i + 2], data[i]];
  frame.close(), bitmap.close();
  return wholePicture(data, width, height);
}

/** Alpha is ignored, unless it is the whole drawing: ink of one colour on a clear ground. */
function wholePicture(data, width, height) {
  const varies = (channel) => data.some((byte, i) => i % 4 === channel && byte !== data[channel]);
  if (![0, 1, 2].some(varies) && varies(3)) {
    const dark = data[0] + data[1] + data[2] < 3 * 128;
    for (let i = 0; i < data.length; i += 4) data.fill(dark ? 255 - data[i + 3] : data[i + 3], i, i + 3);
  }
  return { width, height, rows: (top) => data.subarray(4 * width * top) };
}

async function decodePng(chunks, levels) {
  const [header] = chunks.get("IHDR"), [width, height] = [0, 4].map((at) => numbersOf(header).getUint32(at));
  const [depth, type, , , interlaced] = header.subarray(8), channels = [1, 0, 3, 1, 2, 0, 4][type];
  const stream = new Blob(chunks.get("IDAT")).stream().pipeThrough(new DecompressionStream("deflate"));
  const raw = new Uint8Array(await new Response(stream).arrayBuffer());
  const samples = new (depth > 8 ? Uint16Array : Uint8Array)(width * height * channels);
  let at = 0;
  for (const [left, top, across, down] of interlaced ? ADAM7 : [[0, 0, 1, 1]]) {
    const count = Math.ceil((width - left) / across) * channels, length = Math.ceil(count * depth / 8);
    for (let y = top, above = new Uint8Array(Math.max(length, 0)); y < height && count > 0; y += down) {
      const filter = raw[at], row = raw.subarray(at + 1, at += 1 + length);
      if (row.length < length) throw new Error("truncated");
      unfilter(filter, row, above, Math.ceil(channels * depth / 8));
      for (let i = 0; i < count; i++) {
        samples[(y * width + left + Math.floor(i / channels) * across) * channels + i % channels] = depth > 8
          ? 256 * row[2 * i] + row[2 * i + 1]
          : row[(i * depth) >> 3] >> (8 - depth - (i * depth) % 8) & (2 ** depth - 1);
      }
      above = row;
    }
  }
  const [low, high] = depth > 8 ? levels ?? ownLevels(samples, width, height, channels) : [0];
  const [palette, cover] = ["PLTE", "tRNS"].map((name) => chunks.get(name)?.[0]);
  const data = new Uint8ClampedArray(4 * width * height), gain = depth > 8 ? 256 / (high - low) : 255 / (2 ** depth - 1);
  for (let i = 0, from = 0; i < data.length; i += 4, from += channels) {
    for (let c = 0; c < 3; c++) {
      data[i + c] = type === 3 ? palette[3 * samples[from] + c] : Math.floor((samples[from + (channels > 2 ? c : 0)] - low) * gain);
    }
    data[i + 3] = type === 3 ? cover?.[samples[from]] ?? 255 : type > 3 && depth === 8 ? samples[from + channels - 1] : 255;
  }
  return wholePicture(data, width, height);
}

function unfilter(filter, row, above, step) {
  for (let i = 0; filter && i < row.length; i++) {
    const a = i < step ? 0 : row[i - step], b = above[i], c = i < step ? 0 : above[i - step];
    const fromA = Math.abs(b - c), fromB = Math.abs(a - c), fromC = Math.abs(a + b - 2 * c);
    const paeth = fromA <= fromB && fromA <= fromC ? a : fromB <= fromC ? b : c;
    row[i] += filter === 1 ? a : filter === 2 ? b : filter === 3 ? (a + b) >> 1 : paeth;
  }
}

/** As `own_levels` in pictures/levels.py: all 16 bits, unless that would leave the picture flat. */
function ownLevels(samples, width, height, channels) {
  const step = Math.floor(Math.sqrt(width * height * (channels > 1 ? 3 : 1) / 65536)) + 1, some = [];
  for (let y = 0; y < height; y += step) {
    for (let x = 0; x < width; x += step) {
      for (let c = 0; c < (channels > 1 ? 3 : 1); c++) some.push(samples[(y * width + x) * channels + (channels > 2 ? c : 0)]);
    }
  }
  some.sort((a, b) => a - b);
  let [low, high] = [0.002, 0.998].map((share) => {
    const place = share * (some.length - 1), below = some[Math.floor(place)];
    return below + (place % 1) * (some[Math.ceil(place)] - below);
  });
  if (low === high) [low, high] = [some[0], some.at(-1)];
  return low < high && high - low < 1024 ? [low, high] : SIXTEEN_BITS;
}

/** The means of squares of `reduction` pixels, put where the EXIF orientation wants them. */
function upright(stored, reduction, orientation) {
  const [width, height] = [stored.width, stored.height].map((side) => Math.ceil(side / reduction));
  const image = orientation > 4 ? new ImageData(height, width) : new ImageData(width, height), { data } = image;
  const [mirrored, flipped] = [[2, 3, 7, 8], [3, 4, 6, 7]].map((those) => those.includes(orientation));
  const stripRows = reduction * Math.ceil(STRIP_PIXELS / (stored.width * reduction));
  for (let top = 0; top < stored.height; top += stripRows) {
    const count = Math.min(stripRows, stored.height - top), strip = stored.rows(top, count);
    for (let y = 0; y < count; y += reduction) {
      const row = flipped ? height - 1 - (top + y) / reduction : (top + y) / reduction, down = Math.min(reduction, count - y);
      for (let x = 0; x < width; x++) {
        const column = mirrored ? width - 1 - x : x, across = Math.min(reduction, stored.width - x * reduction);
        const to = 4 * (orientation > 4 ? column * height + row : row * width + column);
        for (let c = 0; c < 3; c++) {
          let sum = 0;
          for (let j = 0; j < down; j++) for (let i = 0; i < across; i++) sum += strip[4 * ((y + j) * stored.width + x * reduction + i) + c];
          data[to + c] = sum / (down * across);
        }
        data[to + 3] = 255;
      }
    }
  }
  return image;
}
