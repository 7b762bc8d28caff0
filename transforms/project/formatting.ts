// The planner lays out new code as the project's formatter would. This names the configs that it could not read for that.
import { unique } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import { formatterFor } from '../../src/engine/style/formatters.js';
import { review } from '../../src/engine/transform.js';
import { shown } from '../../src/engine/workspace.js';
import type { Migration } from '../../src/mcp/settings.js';

const MESSAGES = defineMessages({
  'unread-config': (config: string) =>
    `\`mcp-migrate\` cannot read the formatter's options in ${config}, so new code follows the layout of its file and may fail your format check. Run your formatter on the changed files, or use \`--install\` or \`--verify\`, which do that.`,
});

export const formatting: Migration = {
  id: 'formatting',
  after: ['browser-entry'],
  messages: MESSAGES,
  run(project) {
    const changed = [...project.sources.keys()].filter(
      (file) => project.texts.get(file) !== project.original.get(file),
    );
    return unique(changed.flatMap((file) => formatterFor(project, file)?.unread ?? [])).map((file) =>
      review({ file, offset: 0 }, MESSAGES['unread-config'](shown(project, file))),
    );
  },
};
