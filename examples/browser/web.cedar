// A click does nothing by itself. What it sends is judged under the site's policy.
@id("use-the-browser")
permit (principal, action, resource);
