<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.blindspot.Blindspot</id>
  <name>Blindspot</name>
  <summary>Find out how robust a multi-camera perception model is</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Blindspot takes an unchanged PyTorch model, makes the exact gradient of its pixels fit in memory, and attacks the
      views or regions that you select. It shows heatmaps, loss and memory as they come, stores every step, and exports
      a report.
    </p>
  </description>
  <launchable type="desktop-id">org.blindspot.Blindspot.desktop</launchable>
  <provides>
    <binary>blindspot</binary>
    <mediatype>application/x-blindspot-project</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
