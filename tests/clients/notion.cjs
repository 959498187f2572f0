// Reads a data source with Notion's own client, and prints what it saw: notion.cjs URL TOKEN SOURCE
const { Client, collectPaginatedAPI, isFullBlock, isFullComment, isFullPage } = require("@notionhq/client");

async function main(baseUrl, auth, data_source_id) {
  const notion = new Client({ baseUrl, auth, logger: () => {} });
  const sorts = [{ timestamp: "created_time", direction: "ascending" }];
  const pages = await collectPaginatedAPI(notion.dataSources.query, { data_source_id, sorts });
  const page = await notion.pages.retrieve({ page_id: pages[0].id });
  const blocks = await collectPaginatedAPI(notion.blocks.children.list, { block_id: page.id });
  const comments = await collectPaginatedAPI(notion.comments.list, { block_id: page.id });
  return {
    pages: pages.filter(isFullPage).length,
    blocks: blocks.filter(isFullBlock).map((block) => block.paragraph.rich_text[0].plain_text),
    comments: comments.filter(isFullComment).map((comment) => comment.rich_text[0].plain_text),
    author: (await notion.users.retrieve({ user_id: page.created_by.id })).name,
    missing: await notion.pages.retrieve({ page_id: "0" }).catch((error) => error.code),
  };
}

main(...process.argv.slice(2)).then((seen) => console.log(JSON.stringify(seen)));
