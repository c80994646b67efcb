/** Hands a file that was made in the page to the browser's downloads. */

// The browser reads the address some time after the click, and says nothing when it has.
const ADDRESS_LIFETIME_MS = 60_000;

export function save(name: string, type: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), ADDRESS_LIFETIME_MS);
}

/** Whether the text went to the clipboard. A page that is not served securely has none, and gets a file. */
export async function copy(text: string, file: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    save(file, "text/plain", text);
    return false;
  }
}
