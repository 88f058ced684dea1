exports.handler = async ({ sku }) => ({ table: process.env.TABLE, sku });
