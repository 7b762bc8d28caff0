// A server that is started for each connection. The SDK's transport would end only the first process of a tree.
import readline from 'node:readline';
import { deserializeMessage, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import type { Json } from './json.js';
import { Running, lastLinesOf, type Command } from '../engine/processes.js';
import { Exchange, isResponse, parseMessage, type Server, type Wire } from './wire.js';

/** As much as the SDK's own client takes. */
const MAX_LINE_BYTES = 10 * 1024 * 1024;

export class StdioServer implements Server {
  readonly isHttp = false;
  readonly instances = 1;
  private current: Running | undefined;
  private crashed: Running | undefined;
  private firstNoise: string | undefined;

  constructor(
    private readonly command: Command,
    readonly timeoutMs: number,
  ) {}

  /** The process that was started last. */
  get process(): Running | undefined {
    return this.current;
  }

  private async start(onMessage: (message: Json, line: string) => void): Promise<Running> {
    await this.stop();
    const running = (this.current = new Running(this.command));
    const { stdout } = running.child;
    let pending = 0;
    stdout.on('data', (chunk: Buffer) => {
      pending = chunk.includes('\n') ? 0 : pending + chunk.length;
      if (pending <= MAX_LINE_BYTES) return;
      this.firstNoise ??= 'a line of more than 10 MiB';
      stdout.destroy();
      void running.stop();
    });
    readline.createInterface({ input: stdout }).on('line', (line) => {
      const message = parseMessage(line);
      if (message) onMessage(message, line);
      else if (line.trim() !== '') this.firstNoise ??= line;
    });
    return running;
  }

  async wire(): Promise<Wire> {
    const exchanges: Exchange[] = [];
    const running = await this.start((message) => {
      for (const exchange of exchanges)
        if (!isResponse(message) || message['id'] === exchange.id) exchange.receive(message);
    });
    const send = (message: Json): void => void running.child.stdin.write(`${JSON.stringify(message)}\n`);
    return {
      timeoutMs: this.timeoutMs,
      open(request) {
        const exchange = new Exchange(request);
        exchanges.push(exchange);
        exchange.cancel = () =>
          send({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: exchange.id } });
        void running.ended.then((ending) => exchange.end(`the server ${ending}`));
        send(exchange.body);
        return exchange;
      },
    };
  }

  async newTransport(): Promise<Transport> {
    let running: Running;
    const transport: Transport = {
      start: async () => {
        running = await this.start((_message, line) => {
          try {
            transport.onmessage?.(deserializeMessage(line));
          } catch {
            this.firstNoise ??= line;
          }
        });
        void running.ended.then(() => transport.onclose?.());
      },
      send: async (message) => void running.child.stdin.write(serializeMessage(message)),
      // The process ends with the next one, or with the run. Until then `ending` can tell whether it crashed.
      close: async () => transport.onclose?.(),
    };
    return transport;
  }

  oldTransports = async (): Promise<Transport[]> => [await this.newTransport()];
  at = (): string => '';
  ending = (): string | undefined => this.current?.ending;
  noise = (): string | undefined => this.firstNoise;

  /** The stderr of the first process that crashed, or else of the latest. */
  stderr = (): string => lastLinesOf((this.crashed ?? this.current)?.output ?? '');

  async stop(): Promise<void> {
    if (this.current?.ending !== undefined && this.current.child.exitCode) this.crashed ??= this.current;
    await this.current?.stop();
  }
}
