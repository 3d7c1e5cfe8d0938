"""The sections of the report: each turns a part of the results into paragraphs, tables and charts."""
