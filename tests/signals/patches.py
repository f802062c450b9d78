def diff(path, *added, created=False):
    mode = "new file mode 100644\n" if created else ""
    before = "/dev/null" if created else f"a/{path}"
    lines = "".join(f"+{line}\n" for line in added)
    return f"diff --git a/{path} b/{path}\n{mode}--- {before}\n+++ b/{path}\n@@ -1,0 +1,{len(added)} @@\n{lines}"
