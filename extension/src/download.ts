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
