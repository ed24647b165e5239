import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const CACHE_DIRECTORY = fileURLToPath(new URL("../../.cache", import.meta.url));

function pomOf(artifacts: readonly string[]): string {
  const dependencies = artifacts.map((artifact) => {
    const [group, name, version] = artifact.split(":");
    return `<dependency><groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version></dependency>`;
  });
  return `<project><modelVersion>4.0.0</modelVersion>
    <groupId>freshet</groupId><artifactId>classpath</artifactId><version>0</version>
    <dependencies>${dependencies.join("")}</dependencies></project>`;
}

/** The classpath of `group:artifact:version` coordinates and all they need. Maven runs only the first time. */
export async function resolveClasspath(artifacts: readonly string[]): Promise<string> {
  const name = createHash("sha256")
    .update([CACHE_DIRECTORY, ...artifacts].join())
    .digest("hex")
    .slice(0, 16);
  const cached = join(CACHE_DIRECTORY, `classpath-${name}.txt`);
  if (!existsSync(cached)) {
    await mkdir(CACHE_DIRECTORY, { recursive: true });
    const project = await mkdtemp(join(CACHE_DIRECTORY, "resolving-"));
    try {
      await writeFile(join(project, "pom.xml"), pomOf(artifacts));
      const options = [`-Dmaven.repo.local=${join(CACHE_DIRECTORY, "maven")}`, "-Dmdep.outputFile=classpath.txt"];
      const goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath";
      await promisify(execFile)("mvn", ["--batch-mode", "--quiet", ...options, goal], { cwd: project }).catch(
        (error) => {
          const reason = error.stdout || error.message;
          throw new Error(`Could not resolve ${artifacts.join(", ")}. This needs Java 17 and Maven.\n${reason}`);
        },
      );
      await rename(join(project, "classpath.txt"), cached);
    } finally {
      await rm(project, { recursive: true, force: true });
    }
  }
  return readFile(cached, "utf8");
}
