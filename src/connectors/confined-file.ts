/** Keeps connectors inside the one directory that the server's configuration gives them. */
import { constants } from "node:fs";
import { type FileHandle, open, realpath } from "node:fs/promises";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import type { Permissions } from "./connector.ts";
import { ConnectorError } from "./errors.ts";

/** A file that `setting` names. */
export class ConfinedFile {
  private readonly directory: string;

  constructor(
    readonly name: string,
    private readonly setting: string,
    { fileDirectory }: Permissions,
  ) {
    if (!fileDirectory) {
      const hint = "Set freshet.connectors.file.directory in the server's configuration.";
      throw new ConnectorError("Connectors may not use files on this server", setting, hint);
    }
    this.directory = resolve(fileDirectory);
  }

  /** The path with all links followed. The file need not exist, but its folder must. */
  async locate(): Promise<string> {
    const root = await realpath(this.directory).catch(this.refuse);
    const isInside = (path: string, folder = root): boolean => relative(folder, path).split(sep)[0] !== "..";
    const outside = new ConnectorError(`${this.name} is outside the connectors' directory`, this.setting);
    const written = resolve(this.directory, this.name);
    // Checked before looking, so that the answer tells nothing about what exists out there.
    if (!isInside(written, this.directory) && !isInside(written)) throw outside;
    const folder = await realpath(dirname(written)).catch(this.refuse);
    const path = await realpath(written).catch(() => join(folder, basename(written)));
    if (!isInside(path)) throw outside;
    return path;
  }

  /** Opens a regular file only: a link that leads nowhere yet could lead out, and a pipe would never answer. */
  async open(flags: number = constants.O_RDONLY): Promise<FileHandle> {
    const path = await this.locate();
    const file = await open(path, flags | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(this.refuse);
    if ((await file.stat()).isFile()) return file;
    await file.close();
    throw new ConnectorError(`${this.name} is not a regular file`, this.setting);
  }

  async readText(): Promise<string> {
    const file = await this.open();
    return file.readFile("utf8").finally(() => file.close());
  }

  private readonly refuse = ({ message }: Error): never => {
    throw new ConnectorError(`Cannot open ${this.name}: ${message}`, this.setting);
  };
}
