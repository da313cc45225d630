; bundling/wrapping.py compiles this, and defines VERSION, BUNDLE, ICON and OUT.

; A 64-bit installer also runs under a Wine without its 32-bit half. Only some builds of NSIS make one.
!if /FileExists "${NSISDIR}\Stubs\lzma_solid-amd64-unicode"
    Target amd64-unicode
!endif
!include MUI2.nsh
!include WinVer.nsh

; Upgrades find the older version by this, so it never changes.
!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Cytarium"
!define TYPE "Software\Classes\Cytarium.Project"
; Always the same folder, since removing the program empties its parts.
!define FOLDER "$LOCALAPPDATA\Programs\Cytarium"

Name Cytarium
OutFile "${OUT}"
RequestExecutionLevel user
SetCompressor /SOLID lzma
ManifestDPIAware true

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\cytarium-desktop.exe"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A program that is running cannot be opened for writing.
!macro StopIfRunning PROGRAM
    ${If} ${FileExists} "$INSTDIR\${PROGRAM}"
        ClearErrors
        FileOpen $0 "$INSTDIR\${PROGRAM}" a
        ${If} ${Errors}
            MessageBox MB_ICONSTOP "Cytarium is open. Save your work, close it, and try again." /SD IDOK
            Abort
        ${EndIf}
        FileClose $0
    ${EndIf}
!macroend

; Both are asked first, so that a refusal leaves the installation whole.
!macro RemovePrograms
    !insertmacro StopIfRunning cytarium-desktop.exe
    !insertmacro StopIfRunning cytarium.exe
    Delete "$INSTDIR\cytarium-desktop.exe"
    Delete "$INSTDIR\cytarium.exe"
    RMDir /r "$INSTDIR\_internal"
!macroend

!macro AnnounceFileTypes
    System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)"
!macroend

Function .onInit
    StrCpy $INSTDIR "${FOLDER}"
    ${IfNot} ${AtLeastBuild} 17763
        MessageBox MB_ICONSTOP "Cytarium needs Windows 10 of 2018 (1809), or later." /SD IDOK
        Abort
    ${EndIf}
FunctionEnd

Function un.onInit
    StrCpy $INSTDIR "${FOLDER}"
FunctionEnd

Section
    ; An older version's libraries must not mix with the new.
    !insertmacro RemovePrograms
    SetOutPath "$INSTDIR"
    File /r "${BUNDLE}\*"
    WriteUninstaller "$INSTDIR\uninstall.exe"

    SetOutPath "$DOCUMENTS"
    CreateShortcut "$SMPROGRAMS\Cytarium.lnk" "$INSTDIR\cytarium-desktop.exe"
    CreateShortcut "$SMPROGRAMS\Cytarium command line.lnk" "$SYSDIR\cmd.exe" '/k set "PATH=$INSTDIR;%PATH%"'

    WriteRegStr HKCU "Software\Classes\.cytarium" "" "Cytarium.Project"
    WriteRegStr HKCU "${TYPE}" "" "Cytarium project"
    WriteRegStr HKCU "${TYPE}\DefaultIcon" "" "$INSTDIR\cytarium-desktop.exe,0"
    WriteRegStr HKCU "${TYPE}\shell\open\command" "" '"$INSTDIR\cytarium-desktop.exe" "%1"'
    !insertmacro AnnounceFileTypes

    WriteRegStr HKCU "${ENTRY}" DisplayName Cytarium
    WriteRegStr HKCU "${ENTRY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${ENTRY}" DisplayIcon "$INSTDIR\cytarium-desktop.exe"
    WriteRegStr HKCU "${ENTRY}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegDWORD HKCU "${ENTRY}" NoModify 1
    WriteRegDWORD HKCU "${ENTRY}" NoRepair 1
SectionEnd

Section Uninstall
    !insertmacro RemovePrograms
    Delete "$INSTDIR\LICENSE"
    Delete "$INSTDIR\THIRD-PARTY-LICENCES.txt"
    Delete "$INSTDIR\uninstall.exe"
    ; Only if it is empty: a user may have saved a project there.
    RMDir "$INSTDIR"
    RMDir /r "$LOCALAPPDATA\Cytarium\kernels"
    RMDir /r "$LOCALAPPDATA\Cytarium\matplotlib"
    RMDir /r "$LOCALAPPDATA\Cytarium\warmed-up"
    Delete "$SMPROGRAMS\Cytarium.lnk"
    Delete "$SMPROGRAMS\Cytarium command line.lnk"
    DeleteRegKey HKCU "Software\Classes\.cytarium"
    DeleteRegKey HKCU "${TYPE}"
    DeleteRegKey HKCU "${ENTRY}"
    !insertmacro AnnounceFileTypes
SectionEnd
