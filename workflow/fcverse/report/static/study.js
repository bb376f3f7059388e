// The study's data, as report/contents.py packs them, and the reader's choices, which live in the page's address.

const packed = Uint8Array.from(atob(document.getElementById("data").textContent), (byte) => byte.charCodeAt(0));
const unzipped = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
const [study, pool] = await new Response(unzipped).json();
const metricWords = new Map(study.metrics);

/** Packed columns as rows, without the values that are missing. */
function unpack(columns, wanted = () => true) {
  const entries = Object.entries(columns);
  const rows = Array.from(pool[entries[0][1][0]], () => ({}));
  for (const [name, [values, meanings]] of entries.filter(([name]) => wanted(name))) {
    pool[values].forEach((value, index) => {
      if (value !== null) rows[index][name] = meanings === undefined ? value : pool[meanings][value];
    });
  }
  return rows;
}

/** The address is #section?key=value&..., so that a reload or a shared link gives the same view. */
const address = {
  read() {
    const [section, query] = location.hash.slice(1).split("?");
    [this.section, this.choices] = [section || "opening", new URLSearchParams(query)];
  },
  get(key) {
    return this.choices.get(key);
  },
  set(key, value) {
    value ? this.choices.set(key, value) : this.choices.delete(key);
    this.write();
  },
  write() {
    history.replaceState(null, "", `#${this.section}${this.choices.size ? "?" : ""}${this.choices}`);
  },
};

function chosenMetric() {
  return metricWords.has(address.get("metric")) ? address.get("metric") : study.headline;
}
