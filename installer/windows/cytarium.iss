; bundling/wrapping.py compiles this, and defines Version, Bundle and Icon.

[Setup]
; Upgrades find the older version by this, so it never changes.
AppId=Cytarium
AppName=Cytarium
AppVersion={#Version}
; For this user alone, so {autopf} is their own Programs folder.
PrivilegesRequired=lowest
DefaultDirName={autopf}\Cytarium
DisableDirPage=yes
DisableProgramGroupPage=yes
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
MinVersion=10.0.17763
ChangesAssociations=yes
SetupIconFile={#Icon}
UninstallDisplayIcon={app}\cytarium-desktop.exe
SolidCompression=yes
WizardStyle=modern

[InstallDelete]
; An older version's libraries must not mix with the new.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "{#Bundle}\*"; DestDir: "{app}"; Flags: ignoreversion recursesubdirs createallsubdirs

[Icons]
Name: "{autoprograms}\Cytarium"; Filename: "{app}\cytarium-desktop.exe"
Name: "{autoprograms}\Cytarium command line"; Filename: "{cmd}"; Parameters: "/k set ""PATH={app};%PATH%"""; WorkingDir: "{userdocs}"

[Registry]
Root: HKCU; Subkey: "Software\Classes\.cytarium"; ValueType: string; ValueData: "Cytarium.Project"; Flags: uninsdeletekey
Root: HKCU; Subkey: "Software\Classes\Cytarium.Project"; ValueType: string; ValueData: "Cytarium project"; Flags: uninsdeletekey
Root: HKCU; Subkey: "Software\Classes\Cytarium.Project\DefaultIcon"; ValueType: string; ValueData: "{app}\cytarium-desktop.exe,0"
Root: HKCU; Subkey: "Software\Classes\Cytarium.Project\shell\open\command"; ValueType: string; ValueData: """{app}\cytarium-desktop.exe"" ""%1"""

[UninstallDelete]
Type: filesandordirs; Name: "{localappdata}\Cytarium\kernels"
Type: filesandordirs; Name: "{localappdata}\Cytarium\matplotlib"

[Run]
Filename: "{app}\cytarium-desktop.exe"; Description: "Open Cytarium"; Flags: nowait postinstall skipifsilent
