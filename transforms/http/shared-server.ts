// An instance serves one client. One that all HTTP clients share, and that cannot be built anew, is reported.

const because = (problem: string, remedy: string): string => `It cannot be built for each, because ${problem}. ${remedy}`;

const BY_HAND = 'Build the server in a function, and call that where it is connected.';

const CAUSES: Partial<Record<Cause, (code: string) => string>> = {
  'side-effect': (code) => because(`${code} is part of building it, and may not run for every request`, 'Move that out of the code that builds the server.'),
  'own-state': (code) => because(`${code} is made along with it, and each request would start afresh`, 'Make that once, outside the code that builds the server.'),
  overwrites: (code) => because(`${code} is part of building it, and each request would replace what the others use`, 'Set that once, or pass the value to the handlers that need it.'),
  'state-changes': (code) => because(`${code} changes what the build reads`, 'Read the value into a constant before the build.'),
  cached: (code) => because(`${code} keeps the first server`, 'Take the server out of the cache.'),
  copied: (code) => because(`${code} uses the one instance outside its own handlers`, 'Pass that code the server of the request, or keep each server in a set until its `onclose`.'),
  'late-set-up': (code) => because(`${code} sets it up apart from the rest of the build`, 'Register everything in one function, before the server is connected.'),
  'shared-variable': (code) => because(`${code} is made with the server, and used outside the build`, 'Move the code that uses the variable into the build.'),
  'close-hook': (code) => because(`${code} would run after every request`, 'Move that work to the code that shuts the process down.'),
  'closed-elsewhere': (code) => because(`${code} would no longer end the clients' streams`, 'Close their transports there.'),
  narrowed: (code) => because(`${code} would lose its narrowed type inside a function`, 'Put the checked value in a constant.'),
  immovable: (code) => because(`${code} cannot be rewritten around a factory`, BY_HAND),
  overridden: (code) => because(`${code} is not the SDK's own method`, 'Call `connect` on a new server, from outside its class.'),
  'left-alone': (code) => because(`${code} is built in code that this run leaves alone`, 'Include that code and `server-factory` in the run.'),
};

function explained({ cause, node }: Obstacle): string {
  const code = `${excerpt(node)} in ${basename(fileOf(node))}`;
  return `${CAUSES[cause]?.(code) ?? because(`${code} cannot be followed to the code that builds it`, BY_HAND)} Then run \`mcp-migrate\` again.`;
}

const MESSAGES = defineMessages({
  reconnected: (receiver: ts.Node, obstacle: Obstacle) =>
    `${excerpt(receiver)} is one instance for all clients, and SDK v2 refuses to connect it twice. ${explained(obstacle)}`,
  'one-instance': (receiver: ts.Node, obstacle: Obstacle) =>
    `${excerpt(receiver)} is one instance for all clients, so this endpoint stays on the old protocol. ${explained(obstacle)}`,
});

function report(host: Host, { connections, build }: Sharing): Observation[] {
  const { program } = host;
  const again = connections.find((connection) => reconnectionsOf(host).includes(connection));
  const { receiver } = again ?? connections[0]!;
  const isFound = build instanceof Obstacle;
  // A build with nothing to rewrite is new each time as far as it can be followed.
  const obstacle = isFound ? build : new Obstacle(factoryEditsOf(program, build).length > 0 ? 'left-alone' : 'untraced', receiver);
  if (again) return [hold(program.project, receiver, MESSAGES.reconnected(receiver, obstacle))];
  return isFound || hopefulHostsOf(program).includes(host) ? [manual(receiver, MESSAGES['one-instance'](receiver, obstacle))] : [];
}

export const sharedServer: Migration = {
  id: 'shared-server',
  after: ['shared-stdio'],
  messages: MESSAGES,
  run: (project) =>
    hostsOf(programOf(project)).flatMap((host) => sharingsOf(host).flatMap((sharing) => report(host, sharing))),
};
